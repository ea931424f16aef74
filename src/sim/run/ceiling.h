#pragma once

#include <span>

#include "model/node.h"
#include "model/workload_mix.h"

namespace kerf {

// Bounds on the GPU that could be allocated, in percent of the cluster's, from linear programs over
// every way of filling a GPU. They hold for pods in exactly the proportions of the mix, so a run
// that draws luckier ones may pass them a little.
struct Ceilings {
  // For a scheduler that knows every pod beforehand, and may refuse any. It heeds models, taints,
  // and the CPU and memory of each type of node.
  double oracle = 0;
  // For one that takes every size at the same rate until the GPUs are full, as one that never
  // refuses a pod that fits must. It heeds nothing but sizes.
  double in_order = 0;
};

// The mix is scaled to ask for `demand`.
Ceilings ceilings_for(std::span<const Node> nodes, const WorkloadMix& mix, MilliGpu demand);

}  // namespace kerf
