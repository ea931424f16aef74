#pragma once

#include "model/pod_constraints.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Whether something that happened on any node could lift a constraint of a `waiting` pod.

// Whether its own constraints depend on the pods of other nodes; or on those or on storage.
bool depends_on_other_pods(const Traits& waiting);
bool looks_beyond_a_node(const Traits& waiting);

bool arrival_could_help(const Traits& waiting, const Traits& other, const Catalog& catalog);
bool departure_could_help(const Traits& waiting, const Traits& other, const Catalog& catalog);
bool change_could_help(const Traits& waiting, const Fact& fact);

}  // namespace kerf
