#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/snapshot/snapshot.h"

namespace kerf {

// The shapes that can be asked for, sorted by name. Each kind of node that the snapshot has gives
// one shape for any zone, and one for each zone in which it is. To those are added the shapes of
// the snapshot's AutoscalerState that have no node now, and the NodeGroups' templates.
std::vector<NodeShape> learn_shapes(const Snapshot& snapshot);

// The events that add a new node of this shape to an engine. `rack` is the value of the group's
// rack label, if it has one.
std::vector<Event> events_of_new_node(const NodeShape& shape, const std::string& name,
                                      const std::string& rack);

// For each of the state's wanted nodes, a name for the rack that it is expected in. A gang's nodes
// first fill up the racks in which some of them have come.
std::vector<std::string> expected_racks(const Snapshot& snapshot,
                                        std::span<const NodeShape> shapes);

const NodeShape* find_shape(std::span<const NodeShape> shapes, std::string_view name);

}  // namespace kerf
