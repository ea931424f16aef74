#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/timed_job.h"
#include "sim/trace/warnings.h"

namespace kerf {

// Reads jobs in the CSV form of the traces `philly`, `dlrm` or `openb`, which the header tells
// apart. Each job has one pod, however large. The jobs are in the order of the file.
Result<std::vector<TimedJob>> parse_timed_trace(std::string_view file, std::string_view text,
                                                Warnings& warnings);

}  // namespace kerf
