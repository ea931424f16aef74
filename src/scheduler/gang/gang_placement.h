#pragma once

#include <span>

#include "scheduler/gang/job_placement.h"

namespace kerf {

// Finds a node for each required member of a job, without preempting and within its queues' limits.
// A single pod is a job of one member. A member takes one of its reservations if it can. Nothing is
// booked.
//
// Members are placed one by one, the largest first. If that fails for a gang, `plan` is tried: the
// bookings that an earlier victim search found for its members. After that, search_gang() tries
// other members and other nodes. The last resorts are to try the domains of the gang's required pod
// affinity in turn, and to place it without its reservations.
tl::expected<Assignments, Refusal> find_assignments(const PlacementContext& context, const Job& job,
                                                    const ReservedQuota* ahead,
                                                    std::span<const PlannedBooking> plan);

// Whether the job is certain not to fit until there is more room for members like its first one.
bool lacks_room_for_largest_members(const PlacementContext& context, const Job& job);

}  // namespace kerf
