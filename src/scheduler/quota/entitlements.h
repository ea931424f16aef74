#pragma once

#include <vector>

#include "scheduler/quota/cost_model.h"
#include "scheduler/quota/queue_tree.h"

namespace kerf {

// What one queue is promised and allowed, by a Measure's keys.
struct Entitlement {
  static constexpr WideInt kNoLimit = WideInt{1} << 100;

  Amounts guarantee;
  std::vector<bool> is_guaranteed;  // Where it is not, it has no right to any, and needs none.
  bool scaled = false;
  Amounts limit;
};

std::set<QuotaKey> keys_named_in(const QueueTree& tree);

// By QueueId. The root is guaranteed the cluster. A parent with no guarantee of its own for a key
// has the sum of its children's. Where theirs add up to more than its own, they shrink in
// proportion.
std::vector<Entitlement> entitlements_in(const QueueTree& tree, const CostModel& cost_model);

// By QueueId, what each would get if every pod could be cut to fit: the lesser of its demand and
// its guarantee, and of the rest a part by its weight, up to its demand and its limit.
// `demands` include those of each queue's descendants.
std::vector<Amounts> fair_shares(const QueueTree& tree,
                                 const std::vector<Entitlement>& entitlements,
                                 const std::vector<Amounts>& demands);

}  // namespace kerf
