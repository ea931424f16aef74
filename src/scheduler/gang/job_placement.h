#pragma once

#include <optional>
#include <span>
#include <string>

#include "scheduler/framework/plan.h"
#include "scheduler/topology/domain_choice.h"

namespace kerf {

// Quota that a job must leave unused for an earlier job, whose name is `name`.
struct ReservedQuota {
  std::string name;
  Amounts cost;
  // If the earlier job is in another queue, the ancestor whose limit the two queues share.
  std::optional<QueueId> under;
  const ReservedQuota* further = nullptr;  // Another reservation that the job must also respect.
};

// Why `queue` may not take `cost` in addition to `ahead`, which may be null. Absent if it may.
std::optional<Refusal> refusal_by_quota(const Quota& quota, QueueId queue, const Amounts& cost,
                                        const ReservedQuota* ahead);

// What a queue would be charged for the booking.
Amounts cost_once_booked(const PlacementContext& context, const Pod& pod, NodeId node,
                         const Booking& booking);

// Places a job's required members one by one within one DomainChoice, and books nothing.
tl::expected<Assignments, Refusal> place_job(const PlacementContext& context, const Job& job,
                                             const ReservedQuota* ahead,
                                             const DomainChoice& domain);

// Places them as `plan` says, if that still works.
std::optional<Assignments> follow_plan(const PlacementContext& context, const Job& job,
                                       const ReservedQuota* ahead,
                                       std::span<const PlannedBooking> plan);

}  // namespace kerf
