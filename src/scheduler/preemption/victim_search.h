#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/preemption/victim_set.h"

namespace kerf {

struct VictimSearchRules {
  DisruptionCostOf disruption_of;
  std::optional<DisruptionBudgets> budgets;
  std::vector<std::string> model_names;  // Empty: any.
  bool must_fit_queue_limits = false;    // Whether pods must also leave to make room in its queue.
};

// The cheapest plan that it finds among `nodes`, for preemption and for backfill alike.
//
// Each member in turn takes the node that is cheapest to clear for it. Then members move into room
// that is emptied anyway, and every victim that turns out not to be needed is spared.
std::optional<Plan> find_victims(const PlacementContext& context, const GangTracker& gangs,
                                 const Job& job, std::span<const NodeId> nodes,
                                 const VictimSearchRules& rules);

}  // namespace kerf
