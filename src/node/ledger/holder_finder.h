#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/node.h"
#include "node/kubelet/pod_resources.h"
#include "node/ledger/node_pods.h"

namespace kerf {

// Finds the pods that hold whole GPUs which Kerf did not choose for them, such as the pods of
// another scheduler. The inventory annotation reports them as `holders`, so that Kerf's scheduler
// knows which GPUs are taken.
class HolderFinder {
 public:
  GpuHolders find(const std::vector<Holding>& checkpointed, const NodePods& node_pods);

 private:
  std::set<std::string> as_chosen_;  // The pods that held what Kerf chose in the last call, by UID.
};

}  // namespace kerf
