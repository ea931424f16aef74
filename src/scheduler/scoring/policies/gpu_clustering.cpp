#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

// Keeps pods of one size together: shares with shares, two-GPU pods with two-GPU pods. Among nodes
// that match equally well it prefers the fuller.
class GpuClustering final : public ScoringPolicy {
 public:
  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& epoch) const override {
    if (pod.gpu.is_none()) return {};
    const std::int64_t fullness =
        25 * (epoch.scale.gpu - node.free_gpu).count() / epoch.scale.gpu.count();
    return {match_score(node.pod_sizes, PodSizes::only(pod.gpu)) + fullness,
            tightest_gpus(node, pod)};
  }

 private:
  static std::int64_t match_score(PodSizes present, PodSizes newcomer) {
    if (present == newcomer) return 75;
    if (present == (present | newcomer)) return 50;
    return present.empty() ? 25 : 0;
  }
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_gpu_clustering(std::uint64_t /*seed*/) {
  return std::make_unique<GpuClustering>();
}

}  // namespace kerf
