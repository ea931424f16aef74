#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/units.h"

namespace kerf {

// What it takes for some pods to leave. The fields count in this order, and none is nothing.
struct DisruptionCost {
  static constexpr Millis kUnknown{std::numeric_limits<std::int64_t>::max()};

  Millis gone_by{std::numeric_limits<std::int64_t>::min()};  // If they are waited for.
  std::int64_t top_priority = std::numeric_limits<std::int64_t>::min();
  MilliGpu gpu;
  std::int64_t pods = 0;
  std::int64_t seconds_run = 0;

  DisruptionCost& operator+=(const DisruptionCost& other) {
    return *this = {std::max(gone_by, other.gone_by), std::max(top_priority, other.top_priority),
                    gpu + other.gpu, pods + other.pods, seconds_run + other.seconds_run};
  }

  auto operator<=>(const DisruptionCost&) const = default;
};

}  // namespace kerf
