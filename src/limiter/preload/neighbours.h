#pragma once

#include "limiter/abi/share_file.h"
#include "limiter/preload/system.h"

namespace kerf::limit {

// Further off than this, a time is from an earlier boot.
inline constexpr Nanos kLongestQueue = 600 * kSecond;

// What the other shares of a GPU are doing.
struct Neighbours {
  int active = 0;  // They have been busy in the last tenth of a second.
  int busy = 0;
  double lowest_level = 0;  // Of the busy ones.
  Nanos busy_total = 0;     // Of all, up to `seen_at`.
  Nanos seen_at = 0;
};

// Their files are read and not mapped, so nothing that a neighbour does to its own can hurt.
Neighbours look_at_neighbours(const Path& folder, const Path& own_name);

}  // namespace kerf::limit
