#pragma once

#include <optional>

#include "cluster/node_state.h"

namespace kerf {

// Bookings of room that no pod is on.

// Whether it is the reservation of a migration.
bool is_of_a_move(const Traits& traits);

bool has_taken(const Traits& pod, const Admission& admission, const Traits& reservation);

// What is left of a reservation beside a pod that has taken it, if anything. The two together are
// no more than the larger of them, so the pod counts once.
std::optional<Booking> left_beside(Booking reservation, const Booking& taker);

// Keeps a pod's room, but does not stand in for the pod where others look for it or avoid it.
Booking placeholder_for(Booking pod, Tenure tenure);

}  // namespace kerf
