#pragma once

#include <cstddef>
#include <vector>

#include "scheduler/defrag/move_simulator.h"

namespace kerf {

struct LoadRebalance {
  NodeId node;
  std::vector<Move> moves;
};

// Moves measured pods off each node that is above the limits on load, the busiest first, until it
// is below. A pod goes only to a measured node that stays below them with what that pod really
// uses.
std::vector<LoadRebalance> rebalance_overloaded_nodes(const PlanningContext& planning,
                                                      MoveSimulator& mover, std::size_t most_moves);

}  // namespace kerf
