#pragma once

#include <array>
#include <atomic>

#include "limiter/preload/holdings.h"
#include "limiter/preload/pacer.h"

namespace kerf::limit {

struct Share {
  Account account;
  Pacer pacer;
  Share* next = nullptr;
};

// A process, with the shares of its container. A GPU of which it has no share is not limited.
class Tenant {
 public:
  static constexpr cuda::Device kMostDevices = 64;

  // It is made at the first call, and anew in the child of a fork, which holds nothing of its
  // parent's.
  static Tenant& get();

  // These are null where there is no share.
  Share* share_of(const char* uuid) const;
  Share* share_of(cuda::Device device);
  Share* current_share();
  // And these also where memory is not limited.
  Account* account_of(cuda::Device device) { return account_in(share_of(device)); }
  Account* current_account() { return account_in(current_share()); }
  static Account* account_in(Share* share);

  Holdings& holdings() { return holdings_; }
  // Null unless it has been retained.
  cuda::Context primary_context(cuda::Device device) const;
  void set_primary_context(cuda::Device device, cuda::Context context);
  void stop_timing_in(cuda::Context context);

 private:
  struct KnownDevice {
    std::atomic<bool> is_known = false;
    std::atomic<Share*> share = nullptr;
    std::atomic<cuda::Context> primary_context = nullptr;
  };

  void open_shares();
  void open_share(const char* folder, const char* name);

  Share* shares_ = nullptr;
  std::array<KnownDevice, kMostDevices> devices_;
  Holdings holdings_;
};

}  // namespace kerf::limit
