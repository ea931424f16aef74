#pragma once

#include <span>
#include <string>

#include "sim/run/experiment.h"
#include "sim/run/run_result.h"

namespace kerf {

// Returns the JSON that the HTML report's script draws. web/src/data.ts declares its structure.
std::string page_data(const Experiment& experiment, std::span<const RunResult> runs);

}  // namespace kerf
