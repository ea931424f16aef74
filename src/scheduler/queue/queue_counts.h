#pragma once

#include <array>
#include <cstdint>

#include "model/reason.h"

namespace kerf {

// Counters of the SchedulingQueue, for metrics.
struct QueueCounts {
  std::int64_t attempts = 0;  // Scheduling attempts so far.
  // The number of unschedulable pods, indexed by the ReasonKind of their last attempt.
  std::array<std::int64_t, kReasonKindNames.size()> waiting{};
};

}  // namespace kerf
