#include "scheduler/limits/fair_shares.h"

#include <algorithm>
#include <cstdint>
#include <ranges>

#include "base/containers.h"
#include "base/portable_math.h"

namespace kerf {
namespace {

constexpr std::size_t kGpu = CostModel::kGpu;

// A queue that is over its budget has no share.
std::vector<Amounts> demands_of(const Quota& quota, const std::map<QueueId, MilliGpu>& waiting) {
  const QueueTree& tree = quota.tree();
  std::vector<Amounts> demands(tree.id_limit(), quota.cost_model().zero());
  for (const QueueId id : std::views::reverse(tree.top_down())) {
    if (tree[id].is_over_budget) continue;
    const MilliGpu* own = find_or_null(waiting, id);
    WideInt demand = quota.staying(id)[kGpu] + (own != nullptr ? own->count() : 0);
    for (const QueueId child : tree[id].children) {
      demand +=
          std::min(demands[child.index()][kGpu], quota.entitlements()[child.index()].limit[kGpu]) -
          quota.staying(child)[kGpu];
    }
    demands[id.index()][kGpu] = demand;
  }
  return demands;
}

std::int64_t weight_after_use(const Quota& quota, QueueId id, WideInt share,
                              const RecentUse& recent_use) {
  constexpr double kScale = 1024;
  constexpr double kLogOfTwo = 0.6931471805599453;
  const Queue& spec = quota.tree()[id].spec;
  const std::int64_t* recent = find_or_null(recent_use, spec.name);
  const auto beyond_guarantee =
      static_cast<double>(share - quota.entitlements()[id.index()].guarantee[kGpu]);
  double excess = 0;
  if (recent != nullptr && beyond_guarantee > 0) {
    const double borrowed = static_cast<double>(*recent) / 1e9 *
                            static_cast<double>(quota.cost_model().capacity()[kGpu]);
    excess = std::clamp((borrowed / beyond_guarantee) - 1, 0.0, 10.0);
  }
  const double factor = excess > 0 ? portable_exp(-kLogOfTwo * excess) : 1;
  return spec.weight * std::max<std::int64_t>(static_cast<std::int64_t>(kScale * factor), 1);
}

}  // namespace

std::vector<Quota::FairShare> fair_shares_of_gpus(const Quota& quota, const RecentUse& recent_use,
                                                  const std::map<QueueId, MilliGpu>& waiting) {
  const QueueTree& tree = quota.tree();
  const std::vector<QuotaKey>& keys = quota.cost_model().keys();
  const std::vector<Amounts> demands = demands_of(quota, waiting);
  const std::vector<Amounts> by_weight = fair_shares(tree, quota.entitlements(), keys, demands);
  std::vector<std::int64_t> weights(tree.id_limit(), 1);
  for (const QueueId id : tree.top_down()) {
    weights[id.index()] = weight_after_use(quota, id, by_weight[id.index()][kGpu], recent_use);
  }
  const std::vector<Amounts> by_use =
      fair_shares(tree, quota.entitlements(), keys, demands, weights);
  std::vector<Quota::FairShare> shares(tree.id_limit());
  for (const QueueId id : tree.top_down()) {
    const WideInt kept = by_weight[id.index()][kGpu];
    // Pods without a queue reclaim nothing.
    shares[id.index()] = {
        kept, id == QueueTree::kUnqueued ? 0 : std::min(kept, by_use[id.index()][kGpu])};
  }
  return shares;
}

}  // namespace kerf
