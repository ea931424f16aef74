#pragma once

#include <span>
#include <string>

#include "sim/run/replay_summary.h"

namespace kerf {

// The output formats of `kerf replay`. docs/reference/replay.md describes the fields.

std::string replay_as_table(std::span<const ReplaySummary> runs);
std::string replay_as_json(std::span<const ReplaySummary> runs);
// For each run, writes a row for all jobs, a row for each job size and a row for each queue.
std::string replay_as_csv(std::span<const ReplaySummary> runs);
std::string replay_as_html(std::span<const ReplaySummary> runs);

// Writes a row for each submission of a pod.
std::string replay_placements_as_csv(const Replay& replay, const ReplayRun& run);

}  // namespace kerf
