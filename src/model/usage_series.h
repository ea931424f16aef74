#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/load.h"

namespace kerf {

// What each pod of a job uses over time, sorted by time. Each entry applies from that long after
// the job's start.
using UsageSeries = std::vector<std::pair<Millis, Load>>;
using UsageByJob = std::map<std::string, UsageSeries>;

}  // namespace kerf
