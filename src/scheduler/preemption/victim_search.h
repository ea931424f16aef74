#pragma once

#include <optional>

#include "scheduler/preemption/victim_search_rules.h"

namespace kerf {

// Chooses the victims for a job among `nodes`, and returns the cheapest plan that it finds.
// Preemption evicts those victims, backfill waits for them to end, and defragmentation moves them.
//
// A job that has to keep to one topology domain is planned in the domains that look cheapest, until
// there are kPlansCompared plans to choose from.
std::optional<Plan> find_victims(const PlacementContext& context, const GangTracker& gangs,
                                 const Job& job, const NodeSet& nodes,
                                 const VictimSearchRules& rules);

inline constexpr std::size_t kPlansCompared = 8;

}  // namespace kerf
