#pragma once

#include <string>

#include "scheduler/defrag/defrag.h"
#include "tools/explain/command_output.h"
#include "tools/explain/dry_run.h"

namespace kerf {

// REQUIRES: the plan was made on the trial's books.
CommandOutput describe_plan(const DryRun& dry_run, const DefragPlan& plan);

// Such as "frees GPU 3 of node-1".
std::string describe_step(const DryRun& dry_run, const DefragStep& step);

}  // namespace kerf
