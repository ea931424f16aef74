#pragma once

#include <span>
#include <string>
#include <utility>

#include "scheduler/framework/job.h"

namespace kerf {

// Quota that a job has to leave for one that is ahead of it in its queue.
struct ReservedQuota {
  std::string name;
  Amounts cost;
};

std::optional<Refusal> refusal_by_quota(const Quota& quota, QueueId queue, Amounts cost,
                                        const ReservedQuota* ahead);

// Finds room for a job as the cluster is, within its queues' limits. A member takes one of its
// reservations if it can.
//
// Members are seated one by one, largest first. If that fails, it tries `plan`: bookings that an
// earlier search found for them.
tl::expected<Assignments, Refusal> find_assignments(
    const PlacementContext& context, const Job& job, const ReservedQuota* ahead,
    std::span<const std::pair<NodeId, Booking>> plan);

}  // namespace kerf
