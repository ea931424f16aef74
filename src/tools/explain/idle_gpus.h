#pragma once

#include <string>

#include "tools/explain/command_output.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// Adds the idle GPUs to the output of `kerf top`: the pods whose measured peak would fit in half of
// the GPU that they hold, and their sums by queue. If `name_space` is not empty, only its pods are
// listed.
void add_idle_gpus(DryRun& dry_run, const std::string& name_space, CommandOutput& output);

}  // namespace kerf
