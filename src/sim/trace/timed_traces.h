#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/timed_job.h"
#include "sim/trace/warnings.h"

namespace kerf {

// Jobs in the CSV form of the traces `philly`, `dlrm` or `openb`, told apart by the header. Each
// has one pod, however large. They are in the order of the file.
Result<std::vector<TimedJob>> parse_timed_trace(std::string_view file, std::string_view text,
                                                Warnings& warnings);

}  // namespace kerf
