#pragma once

#include <set>
#include <string>

#include "node/gpu/gpu_backend.h"
#include "node/ledger/held_shares.h"

namespace kerf {

// Makes the GPU driver limit each running container's cgroup to the memory of its shares. A limit
// on the pod's cgroup would not apply to its containers, so each container gets its own once the
// API server reports the container's id.
class DriverLimits {
 public:
  // Sets the limits of the containers that have none yet. Fails if the driver refuses one.
  Result<> apply(const NodeInventory& inventory, const std::vector<HeldShare>& shares,
                 const NodePods& node_pods, const GpuBackend& backend);

 private:
  std::set<std::string> limited_;  // The ids of the containers whose limits are set.
};

}  // namespace kerf
