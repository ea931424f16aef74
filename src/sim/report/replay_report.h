#pragma once

#include <span>
#include <string>

#include "sim/run/replay_summary.h"

namespace kerf {

// A replay's results in each form that they leave the program. docs/reference/replay.md describes
// the fields.

std::string replay_as_table(std::span<const ReplaySummary> runs);
std::string replay_as_json(std::span<const ReplaySummary> runs);
// One row for all jobs, for each size and for each queue.
std::string replay_as_csv(std::span<const ReplaySummary> runs);
std::string replay_as_html(std::span<const ReplaySummary> runs);

// One row for each time that a pod was submitted.
std::string replay_placements_as_csv(const Replay& replay, const ReplayRun& run);

}  // namespace kerf
