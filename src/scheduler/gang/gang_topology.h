#pragma once

#include "scheduler/gang/gang_tracker.h"

namespace kerf {

// What follows for a whole gang from the topology rules of its spec and of its members.

// If all members have one role, the levels for that role are the gang's own.
void lift_rules_of_only_role(GangTracker::Gang& gang);

bool has_member_groups(const GangTracker::Gang& gang);

// The most GPUs that the gang wants within one domain, and that domain's level.
GangSizes::Size size_in_one_domain(const GangTracker::Gang& gang);

}  // namespace kerf
