#include <algorithm>

#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

// Prefers a GPU in use, then idle GPUs on a node in use, then an idle node.
class GpuPacking final : public ScoringPolicy {
 public:
  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& /*epoch*/) const override {
    if (pod.gpu.is_none()) return {};
    const GpuSet gpus = tightest_gpus(node, pod);
    if (node.pod_sizes.empty()) return {std::max(33 - node.idle_gpus, node.idle_gpus), gpus};
    // The fullest chosen GPU counts, so that the score does not depend on the order of the GPUs.
    MilliGpu room = kWholeGpu;
    for (const std::size_t gpu : gpus) room = std::min(room, node.gpus[gpu].free);
    if (room == kWholeGpu) return {std::max(50 - pod.gpu.count, 33), gpus};
    const std::int64_t percent_free = 100 * room.count() / kWholeGpu.count();
    return {100 - (percent_free / 10), gpus};
  }
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_gpu_packing(std::uint64_t /*seed*/) {
  return std::make_unique<GpuPacking>();
}

}  // namespace kerf
