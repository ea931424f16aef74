#pragma once

#include <optional>
#include <span>

#include <absl/container/inlined_vector.h>

#include "scheduler/framework/disruption_cost.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// Pods of one node that would leave together.
struct VictimGroup {
  absl::InlinedVector<const Booking*, 1> bookings;
  DisruptionCost disruption;
};

struct VictimChoice {
  absl::InlinedVector<std::size_t, 8> positions;  // Ascending.
  DisruptionCost disruption;
};

// The cheapest of `victim_groups` without which `pod` would fit the node, if any would do. None of
// those chosen could stay. REQUIRES: `victim_groups` are sorted by loss, and no booking is in two.
//
// It finds the cheapest way to free each GPU, takes the cheapest GPUs, and then frees the CPU and
// memory that are still short. Each of these searches is exact for a handful of pods, and bounded.
std::optional<VictimChoice> cheapest_victims(const Ledger& ledger, NodeId node, const Shape& pod,
                                             std::span<const VictimGroup> victim_groups);

}  // namespace kerf
