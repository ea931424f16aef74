#pragma once

#include <string_view>
#include <vector>

#include "model/timed_job.h"
#include "sim/trace/history_columns.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// Reads a table with a row for each job, such as the output of `sacct -P` or the traces Philly,
// Helios and Acme. Each job has one pod, however large. It notes in `extras` which column it has
// taken for what.
Result<std::vector<TimedJob>> parse_job_history(std::string_view file, std::string_view text,
                                                const HistoryColumns::Choices& choices,
                                                InputExtras& extras);

}  // namespace kerf
