#pragma once

#include <cstddef>
#include <vector>

#include "scheduler/ledger/node_state.h"

namespace kerf {

// The node, GPUs, volumes and devices that the Placer chose for one pod.
struct Decision {
  NodeId node;
  GpuAllocations gpus;
  std::vector<VolumeChoice> volumes;
  std::vector<Shared<DeviceAllocation>> allocations;  // One for each of the pod's ResourceClaims.
  std::size_t claimed = 0;  // How many entries at the end of `gpus` belong to those claims.
};

// The booking that carries out `decision`.
Booking booking_for(PodId id, const Pod& pod, const Decision& decision);

}  // namespace kerf
