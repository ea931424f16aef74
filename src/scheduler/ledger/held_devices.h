#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/ledger/node_state.h"

namespace kerf {

// The ledger's account of every device that claims hold. An allocation counts once, however many
// bookings carry it.
class HeldDevices {
 public:
  struct Use {
    int holders = 0;
    int exclusive = 0;  // Those of them that have it to themselves.
    std::map<std::string, WideInt> shared;
  };

  struct Holding {
    Shared<DeviceAllocation> allocation;
    int carriers = 0;
    int pods = 0;     // Those of them that are pods,
    int staying = 0;  // and those of these that are not leaving.
    int unknown_pods = 0;
  };

  // `sign` is 1 or -1.
  void count(const Booking& booking, int sign);

  // Null if nobody holds it.
  const Use* find(const std::string& device_id) const;
  // There are several only where room is kept for a pod that would allocate the claim anew.
  std::span<const Holding> holdings_of(const std::string& claim) const;

 private:
  void count_devices(const DeviceAllocation& allocation, int sign);

  absl::flat_hash_map<std::string, Use> by_device_;
  absl::flat_hash_map<std::string, std::vector<Holding>> by_claim_;
};

// Adds what `allocation` takes of the GPUs of `node`.
void add_claimed_gpus(const Node& node, const DeviceAllocation& allocation, GpuAllocations& slices);

}  // namespace kerf
