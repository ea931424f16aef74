#pragma once

#include <optional>
#include <string>

#include "model/refusal.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// The constraints that one node and its own pods decide.

bool selects_node(const Affinity& pod, const Node& node);

// Whether the node declares every feature of the kubelet that the pod needs.
bool has_node_features(const Node& node, const PodConstraints& pod);

// The first counted resource of which the node has too little left; else null.
const std::string* lacking_resource(const Ledger& ledger, NodeId node, const PodConstraints& pod);

// Of resources, host ports and disks.
std::optional<FilterFailure> conflict_on_node(const Ledger& ledger, NodeId node,
                                              const PodConstraints& pod);

}  // namespace kerf
