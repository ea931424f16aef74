#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/node.h"
#include "node/kubelet/pod_resources.h"
#include "node/ledger/node_pods.h"

namespace kerf {

// Finds the pods that hold whole GPUs which Kerf did not choose for them. The inventory reports
// those as its `holders`.
class HolderFinder {
 public:
  GpuHolders find(const std::vector<Holding>& checkpointed, const NodePods& node_pods);

 private:
  std::set<std::string> as_chosen_;  // The UIDs of pods that hold what Kerf chose.
};

}  // namespace kerf
