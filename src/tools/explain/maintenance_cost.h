#pragma once

#include <span>

#include "base/error.h"
#include "model/maintenance_window.h"
#include "tools/explain/command_output.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Adds to the output of `kerf what-if` what these windows would cost: the GPU time out of service,
// the running pods that are not known to end in time, and the delay of the jobs that wait.
Result<> add_maintenance_cost(const Snapshot& snapshot, std::span<const MaintenanceWindow> windows,
                              CommandOutput& output);

}  // namespace kerf
