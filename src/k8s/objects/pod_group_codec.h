#pragma once

#include <string>

#include "k8s/json/json.h"
#include "model/pod_group.h"

namespace kerf {

// Decodes a PodGroup of Kubernetes, scheduler-plugins, Volcano or KAI. The result is named
// "namespace/name". If the object is invalid, the result's `problem` says why.
PodGroup decode_pod_group(const Json& object);

// Returns a sentence that names the fields of a valid PodGroup that Kerf does not honour, or "".
std::string pod_group_warning(const Json& object);

}  // namespace kerf
