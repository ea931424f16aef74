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
  // How long the job waited in the history that the trace records, if it says.
  std::optional<Millis> recorded_wait;
  int nodes = 1;  // A job that is given as one pod is split into at least this many.
  // How long after its start the job stops using its GPUs, although it keeps them.
  std::optional<Millis> idle_after;

  MilliGpu total_gpu() const {
    MilliGpu total;
    for (const Pod& pod : pods) total += pod.request.total_gpu();
    return total;
  }
};

}  // namespace kerf
