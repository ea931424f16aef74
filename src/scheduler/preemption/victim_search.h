#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/preemption/victim_set.h"

namespace kerf {

// Where a job would fit once some pods have left.
struct Plan {
  std::vector<std::pair<NodeId, Booking>> seats;  // In the order of the job's members.
  std::vector<Victims::Victim> victims;
  Loss loss;
};

struct ClearingRules {
  LossOf loss_of;
  std::optional<Budgets> budgets;
  std::vector<std::string> model_names;  // Empty: any.
  bool heeds_limits = false;             // Whether pods must also leave to make room in its queue.
};

// The cheapest plan that it finds among `nodes`, for preemption and for backfill alike.
//
// Each member in turn takes the node that is cheapest to clear for it. Then members move into room
// that is emptied anyway, and every victim that turns out not to be needed is spared.
std::optional<Plan> plan_clearing(const Workbench& bench, const Gangs& gangs, const Job& job,
                                  std::span<const NodeId> nodes, const ClearingRules& rules);

}  // namespace kerf
