#pragma once

#include <optional>
#include <span>

#include <absl/container/inlined_vector.h>

#include "scheduler/framework/disruption_cost.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// Pods of one node that can only be evicted together: a single pod, or the members of a gang.
struct VictimGroup {
  absl::InlinedVector<const Booking*, 1> bookings;
  DisruptionCost disruption;
};

struct VictimChoice {
  // Positions in the list of VictimGroups, ascending.
  absl::InlinedVector<std::size_t, 8> positions;
  DisruptionCost disruption;
};

// Chooses victims on one node, like kube-scheduler's selectVictimsOnNode: the cheapest of
// `victim_groups` whose eviction would let `pod` fit. None of the chosen groups could be reprieved.
// The result is absent if evicting them all would not be enough.
//
// It finds the cheapest way to free each GPU, takes the cheapest GPUs, and then frees the CPU and
// memory that are still short. Each of these searches is exact for a handful of pods, and bounded.
// REQUIRES: `victim_groups` is sorted by cost, and no booking is in two groups.
std::optional<VictimChoice> cheapest_victims(const Ledger& ledger, NodeId node, const Shape& pod,
                                             std::span<const VictimGroup> victim_groups);

}  // namespace kerf
