#pragma once

#include <set>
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

// The node that a Plan has for one member of a job, and what the member would hold there.
using PlannedBooking = std::pair<NodeId, Booking>;

// Where a job's pods would fit once the victims have left.
struct Plan {
  std::vector<PlannedBooking> assignments;  // In the order of the job's members.
  std::vector<Victim> victims;
  DisruptionCost disruption;  // The sum over the victims.

  std::set<NodeId> nodes() const;
  bool uses_any_of(const std::set<NodeId>& nodes) const;
};

}  // namespace kerf
