#pragma once

#include <optional>

#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// The load that a pod is assumed to cause until it has been measured.
Load estimate_for(Load request, const PodConstraints& pod);

// The node's measured load, plus estimates for its reservations, its nominated pods and the pods
// that are too new to be in the measurement. Absent if the node has no measurement.
std::optional<Load> expected_load(const Ledger& ledger, const ObjectStore& object_store,
                                  NodeId node, Statistic statistic);

Load max_allowed_load(const Node& node, const LoadRules& rules);

// The load-aware filter: whether the pod would take the node above ObjectStore::load_rules().
bool exceeds_load_limits(const Ledger& ledger, const ObjectStore& object_store, NodeId node,
                         const Pod& pod);

}  // namespace kerf
