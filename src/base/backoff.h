#pragma once

#include <algorithm>

#include "base/units.h"

namespace kerf {

// Returns how long to wait after `failures` failures in a row. The delay starts at a quarter of a
// second and doubles up to 16 seconds.
constexpr Millis backoff_after(int failures) {
  return Millis(250 << std::clamp(failures - 1, 0, 6));
}

}  // namespace kerf
