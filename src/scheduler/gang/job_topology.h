#pragma once

#include <optional>
#include <span>
#include <string>

#include "scheduler/cache/scheduler_cache.h"
#include "scheduler/gang/gang_tracker.h"

namespace kerf {

// Gives a job all that it needs to keep its members close together: the topology rules of its gangs
// and of its ComputeDomain, its groups, and the placed pods that it has to be near. `gangs` is
// empty for a pod in no gang. Returns a sentence for the user if the rules contradict each other.
// REQUIRES: the job's members are in their final order.
std::optional<std::string> add_topology(const PlacementContext& context,
                                        const SchedulerCache& cache,
                                        std::span<const GangTracker::Gang* const> gangs, Job& job);

}  // namespace kerf
