#pragma once

#include <set>
#include <string>
#include <vector>

#include "scheduler/planning_context.h"

namespace kerf {

// Whether an autoscaler must leave the node alone, because it could not tell whether the pods there
// would fit elsewhere. It knows nothing of single GPUs, models, gangs or reservations.
bool needs_protection(const Ledger& ledger, NodeId node);

// The nodes that new pods should avoid, so that they run empty and can be removed. They are the
// ones with the least work for their price, as far as the other nodes have room for that work and
// the groups stay at their minimums. The one to be emptied first comes first.
std::vector<NodeId> choose_nodes_to_drain(const Ledger& ledger, const ObjectStore& object_store);

// The nodes that are marked as draining now, the emptiest first.
std::vector<NodeId> draining_nodes(const Ledger& ledger);

}  // namespace kerf
