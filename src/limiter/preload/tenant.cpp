#include "limiter/preload/tenant.h"

#include <cstdlib>
#include <cstring>

#include <dirent.h>
#include <strings.h>
#include <unistd.h>

#include "limiter/preload/driver.h"

namespace kerf::limit {
namespace {

std::atomic<Tenant*>& the_tenant() {
  static constinit std::atomic<Tenant*> tenant = nullptr;
  return tenant;
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork([] { fork_guard().lock(); }, [] { fork_guard().unlock(); },
                 [] {
                   the_tenant() = nullptr;
                   fork_guard().unlock();
                 });
}

bool is_a_device(cuda::Device device) { return device >= 0 && device < Tenant::kMaxDevices; }

}  // namespace

Tenant& Tenant::get() {
  if (Tenant* tenant = the_tenant()) return *tenant;
  const Locked locked(fork_guard());
  if (the_tenant() == nullptr) {
    auto* tenant = make<Tenant>();
    tenant->open_shares();
    the_tenant() = tenant;
  }
  return *the_tenant();
}

void Tenant::open_shares() {
  const bool is_mounted = access(kLimitFolder, F_OK) == 0;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a library cannot keep its program from calling setenv().
  const char* folder = is_mounted ? kLimitFolder : std::getenv(kLimitFolderVariable);
  if (folder == nullptr) return;
  // Sort the files, so that all processes merge two shares of one GPU into the same account.
  const auto by_name = [](const dirent** a, const dirent** b) {
    return std::strcmp((*a)->d_name, (*b)->d_name);
  };
  dirent** entries = nullptr;
  const int count = scandir(path_of(folder, "shares").data(), &entries, nullptr, by_name);
  for (int i = 0; i < count; ++i) {
    if (entries[i]->d_name[0] != '.') open_share(folder, entries[i]->d_name);
    std::free(entries[i]);
  }
  std::free(static_cast<void*>(entries));
}

void Tenant::open_share(const char* folder, const char* name) {
  auto* share = make<Share>();
  const Path path = path_of(path_of(folder, "shares").data(), name);
  const ShareTerms& terms = share->account.terms();
  if (!share->account.open(path)) {
    print_warning("this share's file cannot be used, so it is not limited", path.data());
  } else if (Share* first = share_of(terms.gpu.data())) {
    first->account.add_share(terms);
  } else {
    share->pacer.start(terms, share->account.activity(),
                       path_of(path_of(folder, "gpus").data(), terms.gpu.data()), name);
    share->next = shares_;
    shares_ = share;
    return;
  }
  std::free(share);
}

Share* Tenant::share_of(const char* uuid) const {
  Share* share = shares_;
  while (share != nullptr && strcasecmp(share->account.terms().gpu.data(), uuid) != 0) {
    share = share->next;
  }
  return share;
}

Share* Tenant::share_of(cuda::Device device) {
  if (shares_ == nullptr || !is_a_device(device)) return nullptr;
  KnownDevice& known = devices_[static_cast<std::size_t>(device)];
  if (cuda::Uuid uuid{}; !known.is_known && ok(driver().cuDeviceGetUuid(&uuid, device))) {
    known.share = share_of(cuda::uuid_text(uuid).data());
    known.is_known = true;
  }
  return known.share;
}

Share* Tenant::current_share() {
  cuda::Device device = 0;
  return shares_ != nullptr && ok(driver().cuCtxGetDevice(&device)) ? share_of(device) : nullptr;
}

Account* Tenant::account_in(Share* share) {
  return share != nullptr && share->account.terms().memory_bytes > 0 ? &share->account : nullptr;
}

cuda::Context Tenant::primary_context(cuda::Device device) const {
  return is_a_device(device) ? devices_[static_cast<std::size_t>(device)].primary_context.load()
                             : nullptr;
}

void Tenant::set_primary_context(cuda::Device device, cuda::Context context) {
  if (is_a_device(device)) devices_[static_cast<std::size_t>(device)].primary_context = context;
}

void Tenant::stop_timing_in(cuda::Context context) {
  for (Share* share = shares_; share != nullptr; share = share->next) {
    share->pacer.forget_context(context);
  }
}

}  // namespace kerf::limit
