#pragma once

#include <string>

#include "tools/explain/command_output.h"
#include "tools/explain/usage.h"

namespace kerf {

// The output of `kerf top`: GPUs by model, node, queue and namespace. If `name_space` is not empty,
// the tables other than that of models show only that namespace, and the nodes and queues that its
// pods use.
CommandOutput top_of(DryRun& dry_run, const ClusterUsage& usage, const std::string& name_space);

// Returns the total of a vendor's GPUs among a queue's amounts, or zero if it has none.
MilliGpu gpus_in(const Quantities& amounts, GpuVendor vendor);

}  // namespace kerf
