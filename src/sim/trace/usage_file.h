#pragma once

#include <string>

#include "base/error.h"
#include "model/usage_series.h"

namespace kerf {

// CSV with the columns job, seconds, cpu_milli and memory_mib, in any order of rows.
Result<UsageByJob> read_usage(const std::string& path);

}  // namespace kerf
