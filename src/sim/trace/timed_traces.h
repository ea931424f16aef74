#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/timed_job.h"
#include "sim/trace/history_columns.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// Reads jobs in the CSV form of the traces `dlrm` or `openb`, or else as a job history. The header
// tells those apart, unless `columns` has any choices. Each job has one pod, however large. The
// jobs are in the order of the file.
Result<std::vector<TimedJob>> parse_timed_trace(std::string_view file, std::string_view text,
                                                const HistoryColumns::Choices& columns,
                                                InputExtras& extras);

}  // namespace kerf
