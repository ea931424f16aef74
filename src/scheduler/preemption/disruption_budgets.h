#pragma once

#include <cstdint>

#include <absl/container/flat_hash_map.h>

#include "model/pod_constraints.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Tracks how many evictions each PodDisruptionBudget still allows while a plan is made. It is valid
// until a budget changes.
class DisruptionBudgets {
 public:
  // What `earlier` has spent, if it is not null, counts as spent here too.
  explicit DisruptionBudgets(const ObjectStore& object_store,
                             const DisruptionBudgets* earlier = nullptr)
      : object_store_(&object_store), earlier_(earlier) {}

  // Counts the eviction of a pod against its budgets. A `sign` of -1 takes that back.
  void spend(const PodConstraints& pod, int sign = 1);

  // The first of the pod's budgets that is overspent, or null. If two budgets select the pod, one
  // of them always counts as overspent, since the API server refuses to evict such a pod.
  const DisruptionBudget* broken_for(const PodConstraints& pod) const { return broken_by(pod, 0); }

  // Whether the pod could be evicted without breaking a budget.
  bool allows(const PodConstraints& pod) const { return broken_by(pod, 1) == nullptr; }

 private:
  const DisruptionBudget* broken_by(const PodConstraints& pod, std::int64_t more_evictions) const;
  std::int64_t spent_of(const DisruptionBudget* budget) const;

  const ObjectStore* object_store_;
  const DisruptionBudgets* earlier_;
  absl::flat_hash_map<const DisruptionBudget*, std::int64_t> spent_;
};

}  // namespace kerf
