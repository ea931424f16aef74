#pragma once

#include <array>
#include <atomic>

#include "limiter/preload/holdings.h"
#include "limiter/preload/pacer.h"

namespace kerf::limit {

// The container's share of one GPU. Several shares of the same GPU are merged into one.
struct Share {
  Account account;
  Pacer pacer;
  Share* next = nullptr;
};

// The root of libkerf-limit.so's state: this process, with the shares of its container.
//
// The node agent preloads the library into each container that has a share of a GPU. The library
// exports functions with the names of CUDA's (the *_calls.cpp files), which look up the share here.
// They charge allocations to its Account and delay launches with its Pacer, and then call the real
// driver. A GPU of which the container has no share is not limited.
class Tenant {
 public:
  static constexpr cuda::Device kMaxDevices = 64;

  // Returns the process's Tenant, creating it on the first call. The child of a fork gets a new
  // one, since it inherits none of its parent's GPU memory.
  static Tenant& get();

  // share_of() and current_share() return null if the container has no share of the GPU. The
  // current GPU is that of the thread's CUDA context.
  Share* share_of(const char* uuid) const;
  Share* share_of(cuda::Device device);
  Share* current_share();
  // The account functions return null if there is no share, or if the share has no memory limit.
  Account* account_of(cuda::Device device) { return account_in(share_of(device)); }
  Account* current_account() { return account_in(current_share()); }
  static Account* account_in(Share* share);

  Holdings& holdings() { return holdings_; }
  // Returns null if the process has never retained the device's primary context.
  cuda::Context primary_context(cuda::Device device) const;
  void set_primary_context(cuda::Device device, cuda::Context context);
  // Makes every pacer destroy its events in `context`.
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
  std::array<KnownDevice, kMaxDevices> devices_;
  Holdings holdings_;
};

}  // namespace kerf::limit
