#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "model/pod_constraints.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// What is left of the disruption budgets. It is good until the catalog changes.
class DisruptionBudgets {
 public:
  explicit DisruptionBudgets(const ObjectStore& object_store) : object_store_(&object_store) {}

  // Counts the eviction of a pod, or with -1 takes that back.
  void spend(const PodConstraints& pod, int sign = 1);

  // The first budget of the pod that has been overspent; else null. One of two on the same pod
  // always is, since the API server then refuses to evict it.
  const DisruptionBudget* broken_for(const PodConstraints& pod) const;

 private:
  template <typename Visit>
  void for_each_of(const PodConstraints& pod, Visit visit) const;

  const ObjectStore* object_store_;
  std::map<std::string_view, std::int64_t> spent_;
};

}  // namespace kerf
