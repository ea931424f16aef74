#pragma once

#include "tools/explain/command_output.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// The output of `kerf explain`: why a pod waits and what would let it run, or why it is on its
// node. The dry run is left unchanged.
// REQUIRES: dry_run.run_cycles() has been called, and `id` is a pod of its snapshot.
CommandOutput explain_pod(DryRun& dry_run, PodId id);

}  // namespace kerf
