#include "scheduler/preemption/disruption_budgets.h"

namespace kerf {

template <typename Visit>
void Budgets::for_each_of(const Traits& pod, Visit visit) const {
  if (catalog_->all<DisruptionBudget>().empty()) return;
  catalog_->for_each_under<DisruptionBudget>(pod.name_space + '/', [&](const auto& budget) {
    if (budget.pods && budget.pods->matches(pod.labels)) visit(budget);
  });
}

void Budgets::spend(const Traits& pod, int sign) {
  for_each_of(pod, [&](const DisruptionBudget& budget) { spent_[budget.name] += sign; });
}

const DisruptionBudget* Budgets::broken_for(const Traits& pod) const {
  const DisruptionBudget* broken = nullptr;
  int seen = 0;
  for_each_of(pod, [&](const DisruptionBudget& budget) {
    const auto spent = spent_.find(budget.name);
    const bool is_overspent = spent != spent_.end() && spent->second > budget.allowed;
    if (broken == nullptr && (++seen > 1 || is_overspent)) broken = &budget;
  });
  return broken;
}

}  // namespace kerf
