#pragma once

#include <optional>
#include <span>

#include <absl/container/inlined_vector.h>

#include "scheduler/framework/disruption_cost.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// Pods of one node that would leave together.
struct Leaver {
  absl::InlinedVector<const Booking*, 1> bookings;
  Loss loss;
};

struct LeaverChoice {
  absl::InlinedVector<std::size_t, 8> positions;  // Ascending.
  Loss loss;
};

// The cheapest of `leavers` without which `pod` would fit the node, if any would do. None of those
// chosen could stay. REQUIRES: `leavers` are sorted by loss, and no booking is in two.
//
// It finds the cheapest way to free each GPU, takes the cheapest GPUs, and then frees the CPU and
// memory that are still short. Each of these searches is exact for a handful of pods, and bounded.
std::optional<LeaverChoice> cheapest_leavers(const Ledger& ledger, NodeId node, const Shape& pod,
                                             std::span<const Leaver> leavers);

}  // namespace kerf
