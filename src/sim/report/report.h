#pragma once

#include <span>
#include <string>

#include "sim/run/experiment.h"
#include "sim/run/run_result.h"

namespace kerf {

// An experiment's results in each form that they leave the program. docs/reference/simulator.md
// describes the fields. None has a time in it, so the same command always gives the same bytes.

// For people: means over the seeds.
std::string results_as_table(const Experiment& experiment, std::span<const RunResult> runs);
// Every run with its curve, and the means.
std::string results_as_json(const Experiment& experiment, std::span<const RunResult> runs);
// One row per run.
std::string results_as_csv(const Experiment& experiment, std::span<const RunResult> runs);
// One row per run and percent of load.
std::string curves_as_csv(const Experiment& experiment, std::span<const RunResult> runs);
// One row per arrival. REQUIRES: experiment.keep_outcomes.
std::string placements_as_csv(const Experiment& experiment, const RunResult& run);
// One page that needs no other file. REQUIRES: experiment.keep_pictures.
std::string results_as_html(const Experiment& experiment, std::span<const RunResult> runs);

}  // namespace kerf
