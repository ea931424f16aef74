#include "scheduler/ledger/shape.h"

#include <algorithm>

#include "model/limits.h"

namespace kerf {

std::int64_t copies_on(const NodeState& node, const Shape& pod) {
  if (!fits(node, pod)) return 0;
  std::int64_t copies = std::min<std::int64_t>(node.free_pod_slots, kMaxPods);
  if (pod.cpu > MilliCpu()) copies = std::min(copies, node.free_cpu.count() / pod.cpu.count());
  if (pod.memory > Bytes()) {
    copies = std::min(copies, node.free_memory.count() / pod.memory.count());
  }
  if (pod.gpu.is_none()) return copies;
  std::int64_t gpu_copies = 0;
  for (const GpuState& gpu : node.gpus) {
    if (!pod.can_use(gpu)) continue;
    if (const MigProfile* profile = pod.profile_on(gpu.model)) {
      gpu_copies += profile->copies_beside(gpu.instances.used());
      continue;
    }
    const std::int64_t mebibytes = pod.mebibytes_by_model[gpu.model.index()];
    const std::int64_t by_compute = gpu.free.count() / pod.gpu.each.count();
    gpu_copies += mebibytes > 0 ? std::min(by_compute, gpu.free_mebibytes / mebibytes) : by_compute;
  }
  return std::min(copies, gpu_copies / pod.gpu.count);
}

GpuAllocations allocations_of(const NodeState& node, const Shape& pod, GpuSet gpus) {
  GpuAllocations allocations;
  for (const std::size_t gpu : gpus) {
    const GpuState& state = node.gpus[gpu];
    GpuAllocation& allocation = allocations.emplace_back(
        GpuAllocation{static_cast<std::uint32_t>(gpu), pod.mebibytes_by_model[state.model.index()],
                      pod.gpu.each});
    if (pod.profiles_by_model.empty()) continue;
    const auto& [all, profile] = pod.profiles_by_model[state.model.index()];
    // Without a profile, the GPU is an instance of a static layout.
    allocation.compute = profile != nullptr ? profile->part() : kWholeGpu;
    if (profile == nullptr) continue;
    allocation.slices = best_placement(*all, *profile, state.instances.used()).slices;
    allocation.profile = static_cast<std::uint8_t>(profile - all->data());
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
