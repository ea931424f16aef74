#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/node.h"
#include "model/node_fault.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// Reads the faults of nodes: CSV with the columns `node`, `start` and `end`, or JSON in the form of
// the InfiniteHBD trace. A server of that trace that has no node of its name is played by a node
// that is drawn with `seed`.
Result<std::vector<NodeFault>> read_faults(const std::string& path, std::span<const Node> nodes,
                                           std::uint64_t seed, InputExtras& extras);

}  // namespace kerf
