#pragma once

#include "base/units.h"

namespace kerf {

// The real clocks. The engine never reads them: its driver (the live scheduler or the simulator)
// passes it the time.

// Returns a time that never goes backwards, for measuring intervals.
Millis steady_now();
// Returns the time since the Unix epoch.
Millis wall_now();

}  // namespace kerf
