#pragma once

#include <optional>
#include <span>
#include <string>

#include "scheduler/gang/gang_tracker.h"

namespace kerf {

// Sorts the job's members into MemberGroups: one for each subgroup, role and segment of `gangs`
// that has a topology rule. A group that has placed members already is anchored to one of those.
// Returns a sentence for the user if the rules contradict each other.
// REQUIRES: the job's members are in their final order.
std::optional<std::string> add_member_groups(const PlacementContext& context,
                                             std::span<const GangTracker::Gang* const> gangs,
                                             Job& job);

}  // namespace kerf
