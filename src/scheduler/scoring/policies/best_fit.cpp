#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

// Prefers the node that the pod leaves with the least CPU and GPU:
// 100 × (1 - ½ CPU left / largest CPU - ½ GPU left / largest GPU).
class BestFit final : public ScoringPolicy {
 public:
  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& epoch) const override {
    const std::int64_t cpu_scale = epoch.scale.cpu.count();
    const std::int64_t gpu_scale = epoch.scale.gpu.count();
    const std::int64_t left = ((node.free_cpu - pod.cpu).count() * gpu_scale) +
                              ((node.free_gpu - pod.gpu.total()).count() * cpu_scale);
    const std::int64_t most = 2 * cpu_scale * gpu_scale;
    return {100 * (most - left) / most, tightest_gpus(node, pod)};
  }
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_best_fit(std::uint64_t /*seed*/) {
  return std::make_unique<BestFit>();
}

}  // namespace kerf
