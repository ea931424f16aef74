#pragma once

#include <span>

#include "tools/explain/command_output.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Adds to the output of `kerf what-if` when each workload of `submitted` would start, and for the
// first one that would wait, which changes to it would make it start sooner.
void add_submission_forecasts(const Snapshot& cluster, std::span<const Pod> submitted,
                              CommandOutput& output);

}  // namespace kerf
