#pragma once

#include <string>

#include "tools/explain/command_output.h"
#include "tools/explain/usage.h"

namespace kerf {

// GPUs by model, node, queue and namespace. With a `name_space`, the last three tables keep to the
// nodes and queues that its pods are on.
CommandOutput top_of(DryRun& dry_run, const ClusterUsage& usage, const std::string& name_space);

// The GPUs among a queue's amounts.
MilliGpu gpus_in(const Quantities& amounts);

}  // namespace kerf
