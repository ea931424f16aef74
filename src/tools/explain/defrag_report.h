#pragma once

#include <string>

#include "scheduler/defrag/defrag.h"
#include "tools/explain/command_output.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// The output of `kerf defrag`: the moves of a plan, and the pods that may not move.
// REQUIRES: `plan` was made on dry_run.planning().
CommandOutput describe_plan(const DryRun& dry_run, const DefragPlan& plan);

// Says what a step achieves, such as "frees GPU 3 of node-1".
std::string describe_step(const DryRun& dry_run, const DefragStep& step);

}  // namespace kerf
