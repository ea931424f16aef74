#pragma once

#include "sim/run/replay_summary.h"

namespace kerf {

// These two REQUIRE: run.rentals is set.
RentalSummary summarise_rentals(const Replay& replay, const ReplayRun& run);
// The GPU-hours that were paid for before this time.
double rented_gpu_hours(const ReplayRun& run, Millis before);

}  // namespace kerf
