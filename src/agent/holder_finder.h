#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/node_watch.h"
#include "kubelet/kubelet_books.h"
#include "model/node.h"

namespace kerf {

// Finds the pods that hold whole GPUs which Kerf did not choose for them. The inventory reports
// those as its `holders`.
class HolderFinder {
 public:
  GpuHolders find(const std::vector<Holding>& checkpointed, const NodeNews& news);

 private:
  std::set<std::string> as_chosen_;  // The UIDs of pods that hold what Kerf chose.
};

}  // namespace kerf
