#include <array>
#include <cmath>
#include <optional>

#include "base/search.h"
#include "scheduler/scoring/policies/policies.h"
#include "scheduler/scoring/typical_pods.h"
#include "scheduler/scoring/usable_gpu.h"

namespace kerf {
namespace {

// Fragmentation gradient descent: takes the placement that adds least to the node's fragmentation,
// which is the free GPU that a typical pod could not use. The score is
// 100 × sigmoid((fragmentation before - after) / one GPU).
//
// Fragmentation here is multiplied by the number of typical pods, which keeps it an integer.
class Fgd final : public ScoringPolicy {
 public:
  void prepare(const Epoch& epoch) override {
    usable_.emplace(typical_pods(*epoch.mix), *epoch.ledger);
    for (std::size_t score = 1; score < 100; ++score) {
      // The sigmoid's inverse, rounded to millionths of a GPU so that all maths libraries agree.
      const std::int64_t micro_gpu = std::llround(
          1e6 * std::log(static_cast<double>(score) / static_cast<double>(100 - score)));
      least_gain_[score] = divide_rounding_up(micro_gpu * usable_->total_weight(), 1000);
    }
  }

  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& /*epoch*/) const override {
    const UsableGpu& usable = *usable_;
    const UsableGpu::View after = usable.view(node, node.free_cpu - pod.cpu);
    // Fragmentation is free GPU less usable GPU. Adding the usable GPU after placement gives the
    // gain.
    const std::int64_t base_gain = (pod.gpu.total().count() * usable.total_weight()) -
                                   usable.view(node, node.free_cpu).total();
    if (!pod.gpu.is_share() || pod.gpu.count > 1) {
      const GpuSet gpus = tightest_gpus(node, pod);
      return {score_of(base_gain + after.total_without(gpus, pod.gpu.each)), gpus};
    }

    NodeScore best{.score = -1};
    for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
      if (!pod.can_use(node.gpus[gpu]) || (gpu > 0 && node.gpus[gpu] == node.gpus[gpu - 1])) {
        continue;
      }
      const std::int64_t score = score_of(base_gain + after.total_without({gpu}, pod.gpu.each));
      if (score > best.score) best = {score, {gpu}};
    }
    return best;
  }

 private:
  static std::int64_t divide_rounding_up(std::int64_t a, std::int64_t b) {
    return (a / b) + (a % b > 0 ? 1 : 0);
  }

  std::int64_t score_of(std::int64_t gain) const {
    return static_cast<std::int64_t>(count_up_to<std::int64_t>({&least_gain_[1], 99}, gain));
  }

  std::optional<UsableGpu> usable_;
  std::array<std::int64_t, 100> least_gain_{};  // The least gain that earns each score.
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_fgd(std::uint64_t /*seed*/) { return std::make_unique<Fgd>(); }

}  // namespace kerf
