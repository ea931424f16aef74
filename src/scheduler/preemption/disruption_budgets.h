#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "model/pod_constraints.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Tracks how many evictions each PodDisruptionBudget still allows while a plan is made. It is valid
// until the ObjectStore changes.
class DisruptionBudgets {
 public:
  explicit DisruptionBudgets(const ObjectStore& object_store) : object_store_(&object_store) {}

  // Counts the eviction of a pod against its budgets. A `sign` of -1 takes that back.
  void spend(const PodConstraints& pod, int sign = 1);

  // The first of the pod's budgets that is overspent, or null. If two budgets select the pod, one
  // of them always counts as overspent, since the API server refuses to evict such a pod.
  const DisruptionBudget* broken_for(const PodConstraints& pod) const;

 private:
  template <typename Visit>
  void for_each_of(const PodConstraints& pod, Visit visit) const;

  const ObjectStore* object_store_;
  std::map<std::string_view, std::int64_t> spent_;
};

}  // namespace kerf
