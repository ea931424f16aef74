#pragma once

#include <cstddef>
#include <vector>

#include "scheduler/ledger/node_state.h"

namespace kerf {

struct Decision {
  NodeId node;
  GpuAllocations gpus;
  std::vector<VolumeChoice> volumes;
  std::vector<Shared<DeviceAllocation>> allocations;  // For each of the pod's ResourceClaims.
  std::size_t claimed = 0;  // How many of `gpus`, at their end, are theirs.
};

Booking booking_for(PodId id, const Pod& pod, const Decision& decision);

}  // namespace kerf
