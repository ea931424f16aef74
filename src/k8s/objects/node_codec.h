#pragma once

#include "k8s/json/json.h"
#include "model/node.h"

namespace kerf {

// Both read a Kubernetes Node. Its GPUs come from the annotation kerf.dev/inventory, or else from
// its allocatable and NVIDIA's labels. The caller must check object.take_problem().

// As it would be with Kerf's agent: without an inventory, its GPUs are offered under every name.
Node decode_node(const Json& object);

// As it is: without an inventory, only under the names that its kubelet advertises.
Node decode_live_node(const Json& object);

}  // namespace kerf
