#include "scheduler/limits/fair_shares.h"

#include <algorithm>
#include <cstdint>
#include <ranges>

#include "base/containers.h"
#include "base/portable_math.h"

namespace kerf {
namespace {

// The demand of each queue for one vendor's key. A queue that is over its budget has none.
std::vector<Amounts> demands_of(const Quota& quota, const GpuDemands& waiting, std::size_t key) {
  const QueueTree& tree = quota.tree();
  const CostModel& cost_model = quota.cost_model();
  std::vector<WideInt> own(tree.id_limit());
  for (const auto& [wanted, gpus] : waiting) {
    own[wanted.first.index()] += cost_model.of_demand(wanted.second, gpus)[key];
  }
  std::vector<Amounts> demands(tree.id_limit(), cost_model.zero());
  for (const QueueId id : std::views::reverse(tree.top_down())) {
    if (tree[id].is_over_budget) continue;
    WideInt demand = quota.staying(id)[key] + own[id.index()];
    for (const QueueId child : tree[id].children) {
      demand +=
          std::min(demands[child.index()][key], quota.entitlements()[child.index()].limit[key]) -
          quota.staying(child)[key];
    }
    demands[id.index()][key] = demand;
  }
  return demands;
}

std::int64_t weight_after_use(const Quota& quota, QueueId id, std::size_t key, WideInt share,
                              const RecentUse& recent_use) {
  constexpr double kScale = 1024;
  const Queue& spec = quota.tree()[id].spec;
  const std::int64_t* recent = find_or_null(recent_use, spec.name);
  const auto beyond_guarantee =
      static_cast<double>(share - quota.entitlements()[id.index()].guarantee[key]);
  double excess = 0;
  if (recent != nullptr && beyond_guarantee > 0) {
    const double borrowed = static_cast<double>(*recent) / 1e9 *
                            static_cast<double>(quota.cost_model().capacity()[key]);
    excess = std::clamp((borrowed / beyond_guarantee) - 1, 0.0, 10.0);
  }
  const double factor = excess > 0 ? portable_exp(-kLogOfTwo * excess) : 1;
  return spec.weight * std::max<std::int64_t>(static_cast<std::int64_t>(kScale * factor), 1);
}

}  // namespace

std::vector<Quota::FairShare> fair_shares_of_gpus(const Quota& quota, const RecentUse& recent_use,
                                                  const GpuDemands& waiting) {
  const QueueTree& tree = quota.tree();
  const CostModel& cost_model = quota.cost_model();
  std::vector<Quota::FairShare> shares(tree.id_limit(), {cost_model.zero(), cost_model.zero()});
  for (const std::size_t key : cost_model.vendor_keys()) {
    const std::vector<Amounts> demands = demands_of(quota, waiting, key);
    const std::vector<Amounts> by_weight =
        fair_shares(tree, quota.entitlements(), cost_model.keys(), demands);
    std::vector<std::int64_t> weights(tree.id_limit(), 1);
    for (const QueueId id : tree.top_down()) {
      weights[id.index()] =
          weight_after_use(quota, id, key, by_weight[id.index()][key], recent_use);
    }
    const std::vector<Amounts> by_use =
        fair_shares(tree, quota.entitlements(), cost_model.keys(), demands, weights);
    for (const QueueId id : tree.top_down()) {
      auto& [kept, claimable] = shares[id.index()];
      kept[key] = by_weight[id.index()][key];
      // Pods without a queue reclaim nothing.
      if (id != QueueTree::kUnqueued) claimable[key] = std::min(kept[key], by_use[id.index()][key]);
    }
  }
  return shares;
}

}  // namespace kerf
