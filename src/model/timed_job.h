#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"

namespace kerf {

// One job of a trace that has submission times.
struct TimedJob {
  std::string name;
  Millis submitted;                // Measured from the first submission of the trace.
  std::optional<Millis> duration;  // Absent if the job never ends.
  std::vector<Pod> pods;           // The pods' namespace is the job's tenant.
};

}  // namespace kerf
