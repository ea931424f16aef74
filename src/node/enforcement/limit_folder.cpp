#include "node/enforcement/limit_folder.h"

#include <array>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "limiter/abi/share_file.h"
#include "node/gpu/own_library_file.h"
#include "node/inventory/state_file.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

fs::path share_path(const AgentConfig& config, const HeldShare& share) {
  return fs::path(config.limit_folder) / "gpus" / share.amount.uuid / share.name;
}

// Under SELinux, containers may use only files of type container_file_t. Where SELinux is on, every
// file has a label, so a folder without one means that there is nothing to do.
Result<> label_for_containers(const AgentConfig& config, const fs::path& path) {
  constexpr const char* kAttribute = "security.selinux";
  constexpr std::string_view kLabel = "system_u:object_r:container_file_t:s0";
  if (getxattr(config.limit_folder.c_str(), kAttribute, nullptr, 0) <= 0) return {};
  std::array<char, 256> label{};
  lgetxattr(path.c_str(), kAttribute, label.data(), label.size() - 1);
  if (std::string_view(label.data()).ends_with(":container_file_t:s0") ||
      lsetxattr(path.c_str(), kAttribute, kLabel.data(), kLabel.size(), 0) == 0) {
    return {};
  }
  return failed("cannot give {} the SELinux label {}: {}; give another --limit-dir", path.string(),
                kLabel, std::generic_category().message(errno));
}

// A container may run as any user. On the host, the permissions of the folder `gpus` keep other
// users away from the share files.
Result<> make_readable_by_containers(const AgentConfig& config, const fs::path& path) {
  std::error_code ignored;
  fs::permissions(path, static_cast<fs::perms>(0755), ignored);
  return label_for_containers(config, path);
}

Result<> install_file(const AgentConfig& config, const std::string& name,
                      const std::string& contents) {
  const std::string path = fs::path(config.limit_folder) / name;
  if (!path_exists(path) || read_file(path).value_or("") != contents) {
    KERF_TRY(write_state_file({path, contents, true}));
  }
  return make_readable_by_containers(config, path);
}

// Whether the share's file leaves the division of GPU time to MPS, although MPS is no longer in
// force.
bool lacks_pacing(const NodeInventory& inventory, const fs::path& path) {
  if (inventory.enforcement.mode == EnforcementMode::kMps) return false;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return false;
  Pacing pacing = Pacing::kBorrow;
  const bool was_read = pread(file, &pacing, sizeof pacing, offsetof(ShareTerms, pacing)) > 0;
  close(file);
  return was_read && pacing == Pacing::kOff;
}

// REQUIRES: the inventory has the share's GPU.
ShareTerms terms_of(const NodeInventory& inventory, const GpuGrant& amount) {
  const Device& gpu = *std::ranges::find(inventory.discovery.gpus, amount.uuid, &Device::uuid);
  ShareTerms terms{
      .milli = static_cast<std::uint16_t>(amount.milli.count()),
      .pacing = inventory.config.borrow_time ? Pacing::kBorrow : Pacing::kStrict,
      .memory_bytes = static_cast<std::uint64_t>((kMebibyte * amount.mebibytes).count()),
      .context_bytes = static_cast<std::uint64_t>(inventory.context_charge(gpu).count())};
  // Under MPS, processes run side by side, each on its part of the cores, and need no pacing.
  if (inventory.enforcement.mode == EnforcementMode::kMps) terms.pacing = Pacing::kOff;
  amount.uuid.copy(terms.gpu.data(), terms.gpu.size() - 1);
  return terms;
}

// Writes the file in place, because a container may have mounted it and its processes may have
// mapped it.
Result<> write_share_file(const NodeInventory& inventory, const HeldShare& share) {
  if ((share.name + share.amount.uuid).find('/') != std::string::npos) {
    return failed("{} cannot be the name of a file", in_quotes(share.name));
  }
  const fs::path path = share_path(inventory.config, share);
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  KERF_TRY(make_readable_by_containers(inventory.config, path.parent_path()));
  // A container runtime creates a folder where the source of a mount is missing.
  if (fs::is_directory(path, ignored)) fs::remove(path, ignored);
  const ShareTerms terms = terms_of(inventory, share.amount);
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  // Allocating the blocks now means that a full disk cannot kill a process that writes to the
  // mapping.
  int error = file >= 0 ? posix_fallocate(file, 0, sizeof(ShareFile)) : errno;
  if (error == 0 &&
      (fchmod(file, 0666) != 0 || pwrite(file, &terms, sizeof terms, 0) != sizeof terms)) {
    error = errno;
  }
  if (file >= 0) close(file);
  return error == 0
             ? label_for_containers(inventory.config, path)
             : failed("cannot write {}: {}", path.string(), std::generic_category().message(error));
}

}  // namespace

Result<> check_limit_library(const AgentConfig& config) {
  if (const std::string own = own_library_file(kLimitLibrary); !path_exists(own)) {
    return failed("there is no {}", own);
  }
  fs::path folder = config.limit_folder;
  struct statvfs system{};
  while (statvfs(folder.c_str(), &system) != 0 && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  if ((system.f_flag & ST_NOEXEC) == 0) return {};
  return failed("{} is mounted noexec; give another --limit-dir", folder.string());
}

Result<> install_limit_library(const AgentConfig& config) {
  KERF_TRY(check_limit_library(config));
  const fs::path folder = config.limit_folder;
  std::error_code ignored;
  fs::create_directories(folder / "gpus", ignored);
  fs::permissions(folder / "gpus", fs::perms::owner_all, ignored);
  const std::string library = KERF_TRY(read_file(own_library_file(kLimitLibrary)));
  KERF_TRY(install_file(config, kLimitLibrary, library));
  return install_file(config, "ld.so.preload", fmt::format("{}/{}\n", kLimitFolder, kLimitLibrary));
}

// The library is loaded through /etc/ld.so.preload. Unlike LD_PRELOAD, that file applies whatever a
// program does to its environment, and musl ignores it.
Result<> add_limit(const NodeInventory& inventory, const HeldShare& share, ContainerEdits& edits) {
  if (!inventory.enforcement.has_library || !is_partial_gpu(share.amount, inventory)) return {};
  KERF_TRY(write_share_file(inventory, share));
  const fs::path host = inventory.config.limit_folder;
  const fs::path inside = kLimitFolder;
  const fs::path file = share_path(inventory.config, share);
  for (ContainerEdits::Mount mount :
       {ContainerEdits::Mount{host / "ld.so.preload", "/etc/ld.so.preload", true},
        {host / kLimitLibrary, inside / kLimitLibrary, true},
        {file.parent_path(), inside / "gpus" / share.amount.uuid, true},
        {file, inside / "shares" / share.name, false}}) {
    if (std::ranges::count(edits.mounts, mount.container_path,
                           &ContainerEdits::Mount::container_path) == 0) {
      edits.mounts.push_back(std::move(mount));
    }
  }
  return {};
}

Result<> sync_share_files(const NodeInventory& inventory, const std::vector<HeldShare>& shares) {
  std::set<fs::path> wanted;
  Result<> outcome;
  std::error_code error;
  for (const HeldShare& share : shares) {
    const fs::path& path = *wanted.insert(share_path(inventory.config, share)).first;
    if (!inventory.enforcement.has_library || !is_partial_gpu(share.amount, inventory)) continue;
    // The container can write to the file, but must not be able to fill the node's disk that way.
    const std::uintmax_t size = fs::file_size(path, error);
    if (!error && size > sizeof(ShareFile)) fs::resize_file(path, sizeof(ShareFile), error);
    if (size == sizeof(ShareFile) && !lacks_pacing(inventory, path)) continue;
    if (auto written = write_share_file(inventory, share); !written) outcome = std::move(written);
  }
  for (const auto& gpu :
       fs::directory_iterator(fs::path(inventory.config.limit_folder) / "gpus", error)) {
    for (const auto& file : fs::directory_iterator(gpu, error)) {
      if (!wanted.contains(file.path())) fs::remove(file, error);
    }
  }
  return outcome;
}

}  // namespace kerf
