#pragma once

#include "k8s/json/json.h"
#include "model/pod_constraints.h"

namespace kerf {

// From a Pod's spec. Terms refer to the namespace and labels of `pod`.
Affinity decode_affinity(const Json& spec, const PodConstraints& pod);

}  // namespace kerf
