#pragma once

#include <utility>
#include <vector>

#include "scheduler/framework/disruption_cost.h"
#include "scheduler/ledger/node_state.h"

namespace kerf {

// A pod that has to leave its node for a Plan to work.
struct Victim {
  NodeId node;
  Booking booking;
  DisruptionCost disruption;
};

// Where a job's pods would fit once the victims have left.
struct Plan {
  std::vector<std::pair<NodeId, Booking>> assignments;  // In the order of the job's members.
  std::vector<Victim> victims;
  DisruptionCost disruption;  // The sum over the victims.
};

}  // namespace kerf
