#include "scheduler/ledger/shape.h"

namespace kerf {

GpuAllocations allocations_of(const NodeState& node, const Shape& pod, GpuSet gpus) {
  GpuAllocations allocations;
  for (const std::size_t gpu : gpus) {
    allocations.push_back({static_cast<std::uint32_t>(gpu),
                           pod.mebibytes_by_model[node.gpus[gpu].model.index()], pod.gpu.each});
  }
  return allocations;
}

GpuSet tightest_gpus(const NodeState& node, const Shape& pod) {
  GpuSet chosen;
  if (pod.gpu.is_share()) {
    for (int missing = pod.gpu.count; missing > 0; --missing) {
      MilliGpu least_room = kWholeGpu + MilliGpu(1);
      std::size_t tightest = 0;
      for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
        const GpuState& state = node.gpus[gpu];
        if (state.free < least_room && pod.can_use(state) && !chosen.contains(gpu)) {
          least_room = state.free;
          tightest = gpu;
        }
      }
      chosen.insert(tightest);
    }
    return chosen;
  }
  int missing = pod.gpu.count;
  for (std::size_t gpu = 0; missing > 0; ++gpu) {
    if (pod.can_use(node.gpus[gpu])) {
      chosen.insert(gpu);
      --missing;
    }
  }
  return chosen;
}

}  // namespace kerf
