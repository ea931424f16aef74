#pragma once

#include <string>

#include "tools/explain/command_output.h"
#include "tools/explain/dry_run.h"

namespace kerf {

// Adds the pods whose measured peak would fit in half of the GPU that they hold, and their sums by
// queue. With a `name_space`, only its pods.
void add_idle_gpus(DryRun& dry_run, const std::string& name_space, CommandOutput& output);

}  // namespace kerf
