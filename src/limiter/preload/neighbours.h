#pragma once

#include "limiter/abi/share_file.h"
#include "limiter/preload/system.h"

namespace kerf::limit {

// The longest plausible queue of GPU work. A `busy_until` further in the future than this was
// written before a reboot.
inline constexpr Nanos kLongestQueue = 600 * kSecond;

// A summary of the other shares on the same GPU, from which the Pacer decides whether to wait.
struct Neighbours {
  int active = 0;           // Shares that were busy in the last tenth of a second.
  int busy = 0;             // Shares that are busy at `seen_at`.
  double lowest_level = 0;  // The lowest RecentUse::level() among the busy shares.
  Nanos busy_total = 0;     // The total busy time of all these shares, up to `seen_at`.
  Nanos seen_at = 0;
};

// Summarises every share file in `folder` except `own_name`. The files are read instead of mapped,
// so a neighbour that truncates its file cannot crash this process.
Neighbours read_neighbours(const Path& folder, const Path& own_name);

}  // namespace kerf::limit
