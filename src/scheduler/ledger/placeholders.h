#pragma once

#include "scheduler/ledger/node_state.h"

namespace kerf {

// A placeholder is a booking that no pod runs on: a reservation or a nomination. It has the labels,
// ports and constraints of the pod that the room is held for.

// Whether a later pod could violate this pod's required affinity or spread without violating any
// constraint of its own. Unlike anti-affinity, those two are checked only for the pod that has
// them.
bool has_one_sided_constraints(const PodConstraints& constraints);

// Whether the pod may take the reservation.
bool is_owner(const Pod& pod, const PodConstraints& reservation);

// Whether this is the reservation for the destination of a migration.
bool is_migration_reservation(const PodConstraints& constraints);

// Whether the reservation outlives the pods that take it. Otherwise the first one uses it up.
bool is_reusable(const PodConstraints& reservation);

// Whether the pod with this binding record was placed into the reservation.
bool has_taken(const PodConstraints& pod, const BindingRecord& binding_record,
               const PodConstraints& reservation);

// What is left of a reservation beside a pod that has taken it. The two together hold no more than
// the larger of them, so the pod's room is counted once.
Booking remainder_after(Booking reservation, const Booking& taker);

}  // namespace kerf
