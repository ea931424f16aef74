#pragma once

#include "scheduler/ledger/node_state.h"

namespace kerf {

// Bookings of room that no pod is on. Each stands in for the pod that the room is kept for: it has
// that pod's labels, ports and constraints.

// Whether a later pod could break this pod's affinity or spread without breaking any of its own.
// Unlike anti-affinity, those two bind only the pod that states them.
bool has_one_sided_constraints(const PodConstraints& constraints);

// Whether the pod may take the reservation.
bool is_owner(const Pod& pod, const PodConstraints& reservation);

// Whether it is the reservation of a migration.
bool is_migration_reservation(const PodConstraints& constraints);

// Whether the reservation outlives its pods. Otherwise the first one uses it up.
bool is_reusable(const PodConstraints& reservation);

bool has_taken(const PodConstraints& pod, const BindingRecord& binding_record,
               const PodConstraints& reservation);

// What is left of a reservation beside a pod that has taken it. The two together are no more than
// the larger of them, so the pod counts once.
Booking remainder_after(Booking reservation, const Booking& taker);

}  // namespace kerf
