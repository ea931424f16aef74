#pragma once

#include <span>

#include "model/node.h"
#include "model/workload_mix.h"

namespace kerf {

// Upper bounds on the GPU that any scheduler could allocate, in percent of the cluster's GPUs. They
// come from linear programs over every way of filling a GPU. They hold for pods in exactly the
// proportions of the mix, so a run that draws a luckier set of pods may exceed them a little.
struct Ceilings {
  // The bound for a scheduler that knows every pod beforehand, and may refuse any. It accounts for
  // GPU models, taints, and the CPU and memory of each type of node.
  double oracle = 0;
  // The bound for a scheduler that places every pod size at the same rate until the GPUs are full,
  // as it must if it never refuses a pod that fits. It accounts only for the sizes of GPU requests.
  double in_order = 0;
};

// Computes the bounds for `mix`, scaled so that its pods request `demand` in total.
Ceilings ceilings_for(std::span<const Node> nodes, const WorkloadMix& mix, MilliGpu demand);

}  // namespace kerf
