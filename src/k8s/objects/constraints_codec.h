#pragma once

#include "k8s/json/json.h"
#include "model/pod_constraints.h"

namespace kerf {

// All of a Pod's Traits but its resources.
PodConstraints decode_pod_constraints(const Json& pod);

}  // namespace kerf
