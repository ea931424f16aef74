#include "scheduler/preemption/disruption_budgets.h"

#include "base/containers.h"

namespace kerf {

template <typename Visit>
void DisruptionBudgets::for_each_of(const PodConstraints& pod, Visit visit) const {
  if (object_store_->all<DisruptionBudget>().empty()) return;
  object_store_->for_each_under<DisruptionBudget>(pod.name_space + '/', [&](const auto& budget) {
    if (budget.pods && budget.pods->matches(pod.labels)) visit(budget);
  });
}

void DisruptionBudgets::spend(const PodConstraints& pod, int sign) {
  for_each_of(pod, [&](const DisruptionBudget& budget) { spent_[budget.name] += sign; });
}

const DisruptionBudget* DisruptionBudgets::broken_for(const PodConstraints& pod) const {
  const DisruptionBudget* broken = nullptr;
  int seen = 0;
  for_each_of(pod, [&](const DisruptionBudget& budget) {
    const std::int64_t* spent = find_or_null(spent_, budget.name);
    const bool is_overspent = spent != nullptr && *spent > budget.allowed;
    if (broken == nullptr && (++seen > 1 || is_overspent)) broken = &budget;
  });
  return broken;
}

}  // namespace kerf
