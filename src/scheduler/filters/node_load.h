#pragma once

#include <optional>

#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// What a pod is taken to use until it has been measured.
Load estimate_for(Load request, const PodConstraints& pod);

// What is measured on a node, and the estimates of its reservations and of the pods that came too
// late for that. Absent if there is no measurement.
std::optional<Load> expected_load(const Ledger& ledger, const ObjectStore& object_store,
                                  NodeId node, Statistic statistic);

Load max_allowed_load(const Node& node, const LoadRules& rules);

// Whether the catalog's rules keep the pod off the node.
bool exceeds_load_limits(const Ledger& ledger, const ObjectStore& object_store, NodeId node,
                         const Pod& pod);

}  // namespace kerf
