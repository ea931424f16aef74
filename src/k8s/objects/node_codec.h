#pragma once

#include "k8s/json/json.h"
#include "model/node.h"

namespace kerf {

// Decoders for a Kubernetes Node. Its GPUs come from the annotation kerf.dev/inventory, or else
// from its allocatable and NVIDIA's or AMD's labels. The caller must check object.take_problem().

// Decodes a Node for the simulator, which assumes Kerf's agent: without an inventory, the GPUs are
// offered under every resource name.
Node decode_node(const Json& object);

// Decodes a Node of a live cluster: without an inventory, the GPUs are offered only under the
// resource names that its kubelet advertises.
Node decode_live_node(const Json& object);

}  // namespace kerf
