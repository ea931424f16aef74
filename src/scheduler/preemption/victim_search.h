#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/preemption/victim_set.h"

namespace kerf {

// What the caller of find_victims() decides: which pods may be victims, and at what cost.
struct VictimSearchRules {
  DisruptionCostOf disruption_of;
  std::optional<DisruptionBudgets> budgets;
  // The GPU models that the job may use, sorted. Empty means any.
  std::vector<std::string> model_names;
  bool must_fit_queue_limits = false;  // Whether victims must also free enough quota for the job.
};

// Chooses the victims for a job among `nodes`, and returns the cheapest plan that it finds.
// Preemption evicts those victims, backfill waits for them to end, and defragmentation moves them.
//
// Each member in turn takes the node that is cheapest to clear for it. Then members move into room
// that is emptied anyway, and every victim that turns out not to be needed is reprieved.
std::optional<Plan> find_victims(const PlacementContext& context, const GangTracker& gangs,
                                 const Job& job, std::span<const NodeId> nodes,
                                 const VictimSearchRules& rules);

}  // namespace kerf
