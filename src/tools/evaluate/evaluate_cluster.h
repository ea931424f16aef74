#pragma once

#include "tools/evaluate/evaluation.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Compares a cluster as it stands with the same pods under Kerf. A GPU is won if it runs work that
// waits today, or if it is on a node that would have no GPU in use and could be given back.
CommandOutput evaluate_cluster(Snapshot cluster, const Assumptions& assumptions);

}  // namespace kerf
