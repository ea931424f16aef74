#pragma once

#include <optional>

#include "scheduler/index/cluster_index.h"

namespace kerf {

// The nodes on which `pod` would not violate the required affinity or spread of a nominated pod or
// a reservation. Otherwise a nominated pod would have to preempt again, perhaps without end. The
// result is absent if the pod concerns no placeholder.
std::optional<NodeSet> nodes_that_placeholders_allow(ClusterIndex& index, const Pod& pod);

}  // namespace kerf
