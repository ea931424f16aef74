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
  // The work since the pods' last checkpoints, in thousandths of a GPU-second. It is counted only
  // while some pod reports its checkpoints.
  std::int64_t unsaved = 0;
  MilliGpu gpu;
  std::int64_t pods = 0;
  // Decides between equally many pods.
  std::int64_t tie_breaker = 0;

  // A tie_breaker that orders pods by the whole seconds for which they have run.
  static std::int64_t by_age(Millis since, Millis now) {
    return ((now - since).count() / 1000) - (now.count() / 1000);
  }
  // At most one less than by_age(). It does not change with time, so estimates can be cached.
  static std::int64_t by_start(Millis since) { return -((since.count() + 999) / 1000); }

  // Whether by_start() in place of by_age() could account for all that `estimate` is too low by.
  bool is_nearly(DisruptionCost estimate) const {
    estimate.tie_breaker += pods;
    return *this <= estimate;
  }

  DisruptionCost& operator+=(const DisruptionCost& other) {
    return *this = {std::max(gone_by, other.gone_by),
                    std::max(top_priority, other.top_priority),
                    unsaved + other.unsaved,
                    gpu + other.gpu,
                    pods + other.pods,
                    tie_breaker + other.tie_breaker};
  }

  auto operator<=>(const DisruptionCost&) const = default;
};

}  // namespace kerf
