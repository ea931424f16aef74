#pragma once

#include <string>
#include <vector>

#include "scheduler/framework/job.h"

namespace kerf {

// A change to a job, or to its queue, with which it would start now.
struct Relaxation {
  std::string description;
  double size = 0;  // From 0 to 1 for one change: how much of what it asked for it gives up.
};

// Each single change that would do, as small as it can be; or if none would, one combination.
// Every one has been tried on the ledger.
std::vector<Relaxation> relaxations_for(const PlacementContext& context, const Job& job);

}  // namespace kerf
