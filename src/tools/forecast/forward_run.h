#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "model/forecast.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// The waiting members of a gang, or one waiting pod that is in no gang.
struct WaitingJob {
  std::vector<PodId> pods;
  JobKind kind;
  Millis created;
};

struct ForwardRunOptions {
  // When a pod that declares no run time ends.
  enum class Undeclared : std::uint8_t { kAsDrawn, kNever, kAtOnce };

  Undeclared undeclared = Undeclared::kAsDrawn;
  // The run is cut off after this much work, as the WorkCounter counts it. It is a few seconds.
  std::uint64_t most_work = 40'000'000;
  std::stop_token stop;
};

struct ForwardRunResult {
  // For each job, the time from the snapshot until its first pod was bound, if one was.
  std::vector<std::optional<Millis>> waits;
  std::optional<Millis> cut_off_after;  // Absent unless the run was cut off.
  Millis last_new_node_after;           // When the last node that has been asked for is ready.
  bool is_declared = false;             // Whether nearly all jobs had declared their run times.
  bool lacks_run_times = false;  // Whether a job never ended only because no run times were drawn.
};

// Runs the engine forward in time until all `jobs` have started, or nothing more can happen.
//
// A pod ends at its declared run time, and otherwise at one that is drawn from the history, given
// its age. A service never ends. Jobs that would go before one of `jobs` keep arriving at their
// recent rates. REQUIRES: `dry_run` has run its first cycles.
ForwardRunResult run_forward(DryRun& dry_run, const ForecastHistory& history,
                             std::span<const WaitingJob> jobs, const ForwardRunOptions& options);

}  // namespace kerf
