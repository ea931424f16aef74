#pragma once

#include "k8s/json/json.h"
#include "model/pod_constraints.h"

namespace kerf {

// Decodes the node selector, the affinities and the topology spread constraints in a Pod's spec.
// `pod` supplies the namespace and labels that their terms refer to.
Affinity decode_affinity(const Json& spec, const PodConstraints& pod);

}  // namespace kerf
