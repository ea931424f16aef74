#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

// Prefers the node whose free resources have the smallest dot product with the request:
// 100 × (1 - the mean over CPU and GPU of free × requested / largest²).
class DotProduct final : public ScoringPolicy {
 public:
  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& epoch) const override {
    const WideInt cpu_scale = WideInt{epoch.scale.cpu.count()} * epoch.scale.cpu.count();
    const WideInt gpu_scale = WideInt{epoch.scale.gpu.count()} * epoch.scale.gpu.count();
    const WideInt product = (gpu_scale * node.free_cpu.count() * pod.cpu.count()) +
                            (cpu_scale * node.free_gpu.count() * pod.gpu.total().count());
    const WideInt most = 2 * cpu_scale * gpu_scale;
    return {static_cast<std::int64_t>(100 * (most - product) / most), tightest_gpus(node, pod)};
  }
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_dot_product(std::uint64_t /*seed*/) {
  return std::make_unique<DotProduct>();
}

}  // namespace kerf
