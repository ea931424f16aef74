#pragma once

#include "scheduler/ledger/ledger.h"
#include "scheduler/ledger/shape.h"
#include "scheduler/scoring/decision.h"

namespace kerf {

// How a pod takes a reservation on a GPU that has MIG instances on demand.

// Moves a pod's only instance onto the one that is reserved on its GPU, if it may lie there.
void move_onto_reserved_slices(const Ledger& ledger, const Booking& reservation,
                               Decision& decision);

// Whether a reusable reservation's room will be intact once a pod that takes `taken` has left. It
// may not be if the pod changes the GPU's MIG mode, or if its instance lies beside the reserved
// one.
bool leaves_mig_room(const GpuAllocations& reserved, const GpuAllocations& taken);

// Whether leaves_mig_room() holds for some way in which the pod could use a reserved GPU, whatever
// runs there now.
bool could_leave_mig_room(const GpuAllocations& reserved, const NodeState& node, const Shape& pod);

}  // namespace kerf
