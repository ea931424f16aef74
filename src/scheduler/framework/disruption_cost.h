#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/units.h"

namespace kerf {

// The cost of making some pods leave their nodes. Costs compare field by field, in the order below,
// and the lower one is better. A default-constructed cost means that no pod has to leave.
struct DisruptionCost {
  static constexpr Millis kUnknown{std::numeric_limits<std::int64_t>::max()};

  // When the last of the pods will have ended. Only backfill, which waits for pods, sets this.
  Millis gone_by{std::numeric_limits<std::int64_t>::min()};
  // The highest priority among the pods. The remaining fields are sums over the pods.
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
