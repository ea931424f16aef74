#pragma once

#include <string>
#include <vector>

#include "scheduler/framework/job.h"

namespace kerf {

// A change to a job, or to its queue, that would let the job start now.
struct Relaxation {
  std::string description;
  // How much of its request the job gives up: from 0 to 1 for one change, and the sum for several.
  double size = 0;
};

// Returns each single change that would let the job start, made as small as possible. If no single
// change is enough, it returns one combination, if there is any. Every result has been tried on the
// ledger. The list is empty for a job that can start as it is.
std::vector<Relaxation> relaxations_for(const PlacementContext& context, const Job& job);

}  // namespace kerf
