#include "scheduler/preemption/disruption_budgets.h"

#include <vector>

#include "base/containers.h"

namespace kerf {

void DisruptionBudgets::spend(const PodConstraints& pod, int sign) {
  for (const DisruptionBudget* budget : object_store_->budgets_of(pod)) spent_[budget] += sign;
}

std::int64_t DisruptionBudgets::spent_of(const DisruptionBudget* budget) const {
  const std::int64_t* spent = find_or_null(spent_, budget);
  return (spent != nullptr ? *spent : 0) + (earlier_ != nullptr ? earlier_->spent_of(budget) : 0);
}

const DisruptionBudget* DisruptionBudgets::broken_by(const PodConstraints& pod,
                                                     std::int64_t more_evictions) const {
  const std::vector<const DisruptionBudget*> budgets = object_store_->budgets_of(pod);
  if (budgets.empty()) return nullptr;
  if (spent_of(budgets[0]) + more_evictions > budgets[0]->allowed) return budgets[0];
  return budgets.size() > 1 ? budgets[1] : nullptr;
}

}  // namespace kerf
