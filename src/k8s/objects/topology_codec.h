#pragma once

#include "k8s/json/json.h"
#include "model/topology.h"

namespace kerf {

// Decoders for the kinds that describe a cluster's tree. Each puts what is wrong with the object
// into the result's `problem`, and leaves no problem in the document.

// Decodes Kerf's, Kueue's or KAI's Topology.
TopologySpec decode_topology(const Json& object);
// Decodes Koordinator's ClusterNetworkTopology.
TopologySpec decode_network_topology(const Json& object);
HyperNode decode_hyper_node(const Json& object);

}  // namespace kerf
