#pragma once

#include "k8s/json/json.h"
#include "model/pod_constraints.h"

namespace kerf {

// Decodes all of a Pod's constraints except `resources`, which decode_pod_request() computes.
PodConstraints decode_pod_constraints(const Json& pod);

}  // namespace kerf
