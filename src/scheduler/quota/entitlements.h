#pragma once

#include <span>
#include <vector>

#include "scheduler/quota/cost_model.h"
#include "scheduler/quota/queue_tree.h"

namespace kerf {

// One queue's effective guarantee and limit, for each of CostModel::keys().
struct Entitlement {
  static constexpr WideInt kNoLimit = WideInt{1} << 100;

  Amounts guarantee;
  // A key that is not guaranteed gives no right to reclaim, and does not restrict that right.
  std::vector<bool> is_guaranteed;
  // Whether the guarantee was reduced because the parent has too little.
  bool scaled = false;
  Amounts limit;
};

std::set<QuotaKey> keys_named_in(const QueueTree& tree);

// The entitlement of each queue, indexed by QueueId. The root is guaranteed the whole cluster. A
// parent with no guarantee of its own for a key gets the sum of its children's. Where the
// children's guarantees add up to more than the parent's, they shrink in proportion.
std::vector<Entitlement> entitlements_in(const QueueTree& tree, const CostModel& cost_model);

// What each queue would get if pods could be cut to fit, indexed by QueueId: the lesser of its
// demand and its guarantee, plus a part of the rest by its weight, up to its demand and its limit.
// `demands` includes the demand of each queue's descendants. If there are `weights`, they replace
// those of the queues.
std::vector<Amounts> fair_shares(const QueueTree& tree,
                                 const std::vector<Entitlement>& entitlements,
                                 const std::vector<QuotaKey>& keys, std::vector<Amounts> demands,
                                 std::span<const std::int64_t> weights = {});

}  // namespace kerf
