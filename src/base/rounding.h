#pragma once

#include <cstdint>

#include "base/units.h"

namespace kerf {

// Exact for an `amount` that is not negative. REQUIRES: `by` is positive.
inline std::int64_t divide_rounding_up(WideInt amount, WideInt by) {
  return static_cast<std::int64_t>((amount + by - 1) / by);
}

}  // namespace kerf
