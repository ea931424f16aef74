#pragma once

#include "tools/explain/command_output.h"
#include "tools/explain/dry_run.h"

namespace kerf {

// Why a pod waits and what would let it run, or why it is where it is. It leaves the trial as it
// was. REQUIRES: the trial has caught up, and `id` is of its snapshot.
CommandOutput explain_pod(DryRun& dry_run, PodId id);

}  // namespace kerf
