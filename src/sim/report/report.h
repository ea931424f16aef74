#pragma once

#include <span>
#include <string>

#include "sim/run/experiment.h"
#include "sim/run/run_result.h"

namespace kerf {

// The output formats of `kerf simulate` and `kerf compare`. docs/reference/simulator.md describes
// the fields. No output contains a timestamp, so the same command always gives the same bytes.

// Writes tables for people, with the means over the seeds.
std::string results_as_table(const Experiment& experiment, std::span<const RunResult> runs);
// Writes every run with its curve, and the means over the seeds.
std::string results_as_json(const Experiment& experiment, std::span<const RunResult> runs);
// Writes a row for each run.
std::string results_as_csv(const Experiment& experiment, std::span<const RunResult> runs);
// Writes a row for each run and each percent of load.
std::string curves_as_csv(const Experiment& experiment, std::span<const RunResult> runs);
// Writes a row for each arrival. REQUIRES: experiment.keep_outcomes.
std::string placements_as_csv(const Experiment& experiment, const RunResult& run);
// Writes a self-contained HTML page. REQUIRES: experiment.keep_gpu_maps.
std::string results_as_html(const Experiment& experiment, std::span<const RunResult> runs);

}  // namespace kerf
