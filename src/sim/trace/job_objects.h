#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/timed_job.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// Reads the output of `kubectl get jobs -o json` or `-o yaml` as a history: each Job that has
// started is a gang that runs for as long as its status says. Returns no jobs unless some Job in
// the file has finished.
Result<std::vector<TimedJob>> parse_job_objects(std::string_view file, std::string_view text,
                                                InputExtras& extras);

}  // namespace kerf
