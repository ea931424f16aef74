// Models of kube-scheduler's scoring, as baselines for the simulator. They follow its plugins
// NodeResourcesFit and NodeResourcesBalancedAllocation as of Kubernetes 1.34.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "base/random.h"
#include "scheduler/scoring/policies/policies.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxNodeScore = 100;
// NodeResourcesFit counts a container that requests no CPU or no memory as if it requested this.
constexpr MilliCpu kDefaultCpu{100};
constexpr Bytes kDefaultMemory = kMebibyte * 200;

// How much of one of a node's resources would be requested with the pod there.
struct ResourceFill {
  std::int64_t requested = 0;
  std::int64_t allocatable = 0;

  template <typename Unit>
  static ResourceFill of(Amount<Unit> all, Amount<Unit> free, Amount<Unit> more) {
    return {std::min(all - free + more, all).count(), all.count()};
  }

  double fraction() const {
    return allocatable > 0 ? static_cast<double>(requested) / static_cast<double>(allocatable) : 0;
  }
};

// kube-scheduler stops looking once it has found this many nodes that fit.
std::size_t nodes_to_find(std::size_t all) {
  constexpr std::size_t kFewest = 100;
  const std::size_t percent = 50 - std::min<std::size_t>(all / 125, 45);
  return std::max(all * percent / 100, kFewest);
}

class KubeScheduler final : public ScoringPolicy {
 public:
  enum class Strategy : std::uint8_t { kLeastAllocated, kMostAllocated };

  KubeScheduler(Strategy strategy, std::uint64_t seed)
      : strategy_(strategy), random_(seed, Random::Stream::kPolicy) {}

  bool shares_gpus() const override { return false; }

  // The real score depends on the node's size, which only decide() can see.
  NodeScore score(const NodeState& node, const Shape& pod, const Epoch& /*epoch*/) const override {
    return {0, tightest_gpus(node, pod)};
  }

  // Each search begins where the last one ended, and ties are broken at random.
  Placement decide(Placement best, const FittingNodes& /*all*/, const Shape& pod,
                   const Epoch& epoch) override {
    const Ledger& ledger = *epoch.ledger;
    const std::size_t count = epoch.nodes.size();
    std::int64_t best_score = std::numeric_limits<std::int64_t>::min();
    std::size_t ties = 0;
    std::size_t to_find = nodes_to_find(ledger.nodes().in_order().size());
    for (std::size_t seen = 0; seen < count && to_find > 0; ++seen) {
      const NodeId node = epoch.nodes[next_++ % count];
      if (!fits(ledger.state(node), pod)) continue;
      --to_find;
      const std::int64_t score = score_of(ledger.empty_state(node), ledger.state(node), pod);
      if (score < best_score) continue;
      ties = score > best_score ? 1 : ties + 1;
      best_score = score;
      if (random_.below(ties) == 0) best.node = node;
    }
    return {best.node, tightest_gpus(ledger.state(best.node), pod)};
  }

 private:
  std::int64_t score_of(const NodeState& empty, const NodeState& node, const Shape& pod) const {
    const bool counts_gpus = strategy_ == Strategy::kMostAllocated && !pod.gpu.is_none();
    const std::array fills = {ResourceFill::of(empty.free_cpu, node.free_cpu,
                                               pod.cpu > MilliCpu() ? pod.cpu : kDefaultCpu),
                              ResourceFill::of(empty.free_memory, node.free_memory,
                                               pod.memory > Bytes() ? pod.memory : kDefaultMemory),
                              counts_gpus
                                  ? ResourceFill::of(empty.free_gpu, node.free_gpu, pod.gpu.total())
                                  : ResourceFill()};
    std::int64_t sum = 0;
    std::int64_t resources = 0;
    for (const auto& [requested, allocatable] : fills) {
      if (allocatable == 0) continue;
      const WideInt amount =
          strategy_ == Strategy::kMostAllocated ? requested : allocatable - requested;
      sum += static_cast<std::int64_t>(amount * kMaxNodeScore / allocatable);
      ++resources;
    }
    return (sum / std::max<std::int64_t>(resources, 1)) + balance_of(empty, node, pod);
  }

  static std::int64_t balance_of(const NodeState& empty, const NodeState& node, const Shape& pod) {
    if (pod.cpu == MilliCpu() && pod.memory == Bytes()) return 0;
    const double cpu = ResourceFill::of(empty.free_cpu, node.free_cpu, pod.cpu).fraction();
    const double memory =
        ResourceFill::of(empty.free_memory, node.free_memory, pod.memory).fraction();
    return static_cast<std::int64_t>((1 - (std::abs(cpu - memory) / 2)) * kMaxNodeScore);
  }

  Strategy strategy_;
  Random random_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<ScoringPolicy> make_kube_scheduler(std::uint64_t seed) {
  return std::make_unique<KubeScheduler>(KubeScheduler::Strategy::kLeastAllocated, seed);
}

std::unique_ptr<ScoringPolicy> make_kube_most_allocated(std::uint64_t seed) {
  return std::make_unique<KubeScheduler>(KubeScheduler::Strategy::kMostAllocated, seed);
}

}  // namespace kerf
