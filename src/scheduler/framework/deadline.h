#pragma once

#include <optional>

#include "base/units.h"

namespace kerf {

// Sets `deadline` to `time`, unless `time` is absent or `deadline` is already earlier.
inline void set_if_earlier(std::optional<Millis>& deadline, std::optional<Millis> time) {
  if (time && (!deadline || *time < *deadline)) deadline = time;
}

}  // namespace kerf
