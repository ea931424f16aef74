#pragma once

#include "model/pod_constraints.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Whether something that happened on any node could lift a constraint of a `waiting` pod.

// Whether its own constraints depend on the pods of other nodes; or on those or on storage.
bool depends_on_other_pods(const PodConstraints& waiting);
bool depends_on_other_nodes(const PodConstraints& waiting);

bool arrival_could_help(const PodConstraints& waiting, const PodConstraints& other,
                        const ObjectStore& object_store);
bool departure_could_help(const PodConstraints& waiting, const PodConstraints& other,
                          const ObjectStore& object_store);
bool change_could_help(const PodConstraints& waiting, const ClusterObject& object);

}  // namespace kerf
