#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/ledger/node_state.h"

namespace kerf {

// The ledger's account of every DRA device that ResourceClaims hold. An allocation counts once,
// however many bookings carry it.
class HeldDevices {
 public:
  // How one device is used.
  struct Use {
    int holders = 0;
    int exclusive = 0;  // How many of the holders have the device to themselves.
    std::map<std::string, WideInt> shared;
  };

  // One allocation of a claim, and how many bookings carry it.
  struct Holding {
    Shared<DeviceAllocation> allocation;
    int carriers = 0;
    int pods = 0;     // The carriers that are pods.
    int staying = 0;  // The carriers that are pods and are not terminating.
  };

  // Adds the booking's claims if `sign` is 1, and removes them if it is -1.
  void count(const Booking& booking, int sign);

  // Returns null if no claim holds the device.
  const Use* find(const std::string& device_id) const;
  // The allocations of a claim. There are several only if a nominated pod would allocate it anew.
  std::span<const Holding> holdings_of(const std::string& claim) const;

 private:
  void count_devices(const DeviceAllocation& allocation, int sign);

  absl::flat_hash_map<std::string, Use> by_device_;
  absl::flat_hash_map<std::string, std::vector<Holding>> by_claim_;
};

// Appends to `gpus` what `allocation` takes of the GPUs of `node`.
void add_claimed_gpus(const Node& node, const DeviceAllocation& allocation, GpuAllocations& gpus);

}  // namespace kerf
