#pragma once

#include <optional>
#include <vector>

#include "scheduler/preemption/domain_victims.h"

namespace kerf {

// Chooses a domain for each of the job's groups that requires one: the domain within `nodes` that
// is cheapest to clear for it, going by the estimates. Returns the nodes that each required member
// may then use. Absent if some group finds no domain. REQUIRES: the job has groups.
std::optional<MemberLimits> choose_group_domains(const PlacementContext& context, const Job& job,
                                                 const MembersToPlace& members,
                                                 const NodeSet& nodes);

}  // namespace kerf
