#include "base/random.h"

#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

// Chooses uniformly among the nodes that the pod fits, and uniformly among the GPUs of that node.
class RandomFit final : public ScoringPolicy {
 public:
  explicit RandomFit(std::uint64_t seed) : random_(seed, Random::Stream::kPolicy) {}

  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& /*epoch*/) const override {
    return {0, tightest_gpus(node, pod)};
  }

  Placement decide(Placement /*best*/, const FittingNodes& all, const Shape& pod,
                   const Epoch& epoch) override {
    const NodeId node = draw_node(all, pod, epoch);
    return {node, draw_gpus(epoch.ledger->state(node), pod)};
  }

 private:
  // Guessing is quick while many nodes fit, and listing them is quick once few do.
  NodeId draw_node(const FittingNodes& all, const Shape& pod, const Epoch& epoch) {
    for (std::size_t guesses = 8 + (epoch.nodes.size() / 256); guesses > 0; --guesses) {
      const NodeId node = epoch.nodes[random_.below(epoch.nodes.size())];
      if (fits(epoch.ledger->state(node), pod)) return node;
    }
    const std::vector<NodeId> nodes = all();
    return nodes[random_.below(nodes.size())];
  }

  GpuSet draw_gpus(const NodeState& node, const Shape& pod) {
    GpuSet gpus;
    while (gpus.size() < pod.gpu.count) {
      const std::size_t gpu = random_.below(node.gpus.size());
      if (pod.can_use(node.gpus[gpu])) gpus.insert(gpu);
    }
    return gpus;
  }

  Random random_;
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_random(std::uint64_t seed) {
  return std::make_unique<RandomFit>(seed);
}

}  // namespace kerf
