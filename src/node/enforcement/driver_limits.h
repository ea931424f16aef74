#pragma once

#include <set>
#include <string>

#include "node/gpu/gpu_backend.h"
#include "node/ledger/held_shares.h"

namespace kerf {

// Has the driver hold each running container's cgroup to the memory of its shares. The limit of a
// pod's cgroup would not reach its containers, so each gets its own once the API server names it.
class DriverLimits {
 public:
  // Fails if the driver refuses one.
  Result<> apply(const NodeInventory& inventory, const std::vector<HeldShare>& shares,
                 const NodePods& node_pods, const GpuBackend& backend);

 private:
  std::set<std::string> limited_;  // Containers' ids.
};

}  // namespace kerf
