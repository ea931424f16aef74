#include "scheduler/framework/plan.h"

#include <algorithm>

namespace kerf {

std::set<NodeId> Plan::nodes() const {
  std::set<NodeId> all;
  for (const auto& [node, booking] : assignments) all.insert(node);
  return all;
}

bool Plan::uses_any_of(const std::set<NodeId>& nodes) const {
  return std::ranges::any_of(
      assignments, [&nodes](const PlannedBooking& one) { return nodes.contains(one.first); });
}

}  // namespace kerf
