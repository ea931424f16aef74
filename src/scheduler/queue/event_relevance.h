#pragma once

#include <string_view>
#include <vector>

#include "model/pod_constraints.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// The tests behind queueing hints: whether a change anywhere in the cluster could satisfy a
// constraint that made the pod `waiting` unschedulable. They may err toward true.

// Whether the pod depends_on_other_pods(), or has PersistentVolumeClaims or ResourceClaims.
bool depends_on_other_nodes(const PodConstraints& waiting);

// The names of the pod's gang and ComputeDomain. A placed pod of either may be the anchor that ties
// this pod to one topology domain.
std::vector<std::string_view> anchor_groups_of(const PodConstraints& pod);

// Whether `waiting` could become schedulable because the pod `other` was placed on a node.
bool arrival_could_help(const PodConstraints& waiting, const PodConstraints& other,
                        const ObjectStore& object_store);
// Whether `waiting` could become schedulable because the pod `other` has left its node.
bool departure_could_help(const PodConstraints& waiting, const PodConstraints& other,
                          const ObjectStore& object_store);
// Whether `waiting` could become schedulable because `object` was changed or removed.
bool change_could_help(const PodConstraints& waiting, const ClusterObject& object);

}  // namespace kerf
