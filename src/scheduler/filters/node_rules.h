#pragma once

#include <optional>
#include <string>

#include "model/refusal.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// The filters that depend only on one node and its own pods.

// Whether the pod has a node selector or a required node affinity.
inline bool selects_nodes(const Affinity& pod) {
  return !pod.node_selector.requirements.empty() || pod.node_terms;
}

// Whether the node matches the pod's node selector and required node affinity.
bool selects_node(const Affinity& pod, const Node& node);

// Whether the node declares every feature of the kubelet that the pod needs.
bool has_node_features(const Node& node, const PodConstraints& pod);

// The name of the first resource that Kerf only counts, such as huge pages, of which the node has
// too little left, or null.
const std::string* lacking_resource(const Ledger& ledger, NodeId node, const PodConstraints& pod);

// Checks the pod's counted resources, host ports and disks against the node's bookings.
std::optional<FilterFailure> conflict_on_node(const Ledger& ledger, NodeId node,
                                              const PodConstraints& pod);

}  // namespace kerf
