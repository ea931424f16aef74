#pragma once

#include <cstddef>
#include <vector>

#include "scheduler/defrag/move_simulator.h"

namespace kerf {

// The moves that take load off one node.
struct LoadRebalance {
  NodeId node;
  std::vector<Move> moves;
};

// Moves measured pods off each node that is above the load limits, the busiest pod first, until the
// node is below them. A pod goes only to a measured node that stays below the limits with that
// pod's measured use added.
std::vector<LoadRebalance> rebalance_overloaded_nodes(const PlanningContext& planning,
                                                      MoveSimulator& simulator,
                                                      std::size_t most_moves);

}  // namespace kerf
