#pragma once

#include <string>

#include "base/error.h"
#include "model/usage_series.h"

namespace kerf {

// Reads the jobs' CPU and memory usage over time from a CSV file with the columns job, seconds,
// cpu_milli and memory_mib. The rows may be in any order.
Result<UsageByJob> read_usage(const std::string& path);

}  // namespace kerf
