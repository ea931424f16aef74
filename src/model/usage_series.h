#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/load.h"

namespace kerf {

// What each pod of a job uses, from some times after its start on. In order of time.
using UsageSeries = std::vector<std::pair<Millis, Load>>;
using UsageByJob = std::map<std::string, UsageSeries>;

}  // namespace kerf
