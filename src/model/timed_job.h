#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"

namespace kerf {

// One job of a trace with a clock.
struct TimedJob {
  std::string name;
  Millis submitted;                // From the first submission of its trace.
  std::optional<Millis> duration;  // Absent if it never ends.
  std::vector<Pod> pods;           // Their namespace is its tenant.
};

}  // namespace kerf
