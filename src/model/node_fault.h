#pragma once

#include <cstddef>
#include <optional>

#include "base/units.h"

namespace kerf {

// A time during which a node of a replay is down. The faults of one node may overlap.
struct NodeFault {
  std::size_t node = 0;       // A position in the list of nodes.
  Millis start;               // Measured from the first submission of the trace.
  std::optional<Millis> end;  // Absent if the node never returns.
};

}  // namespace kerf
