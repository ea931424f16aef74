#pragma once

#include <optional>
#include <string>

#include "model/forecast.h"

namespace kerf {

// The jobs that start one after another, roughly in the order of their submission. Jobs of
// different sizes are in different lines, because a small job passes a large one that does not fit.
struct Line {
  std::optional<std::string> tenant;  // Absent in a cluster without queues, where all share a line.
  std::size_t size_class = 0;

  static Line of(const JobKind& kind, bool has_queues);
  auto operator<=>(const Line&) const = default;
};

// Whether jobs of this kind are in the line of `job`, with at least its priority.
bool is_in_line_with(const JobKind& kind, const JobKind& job, bool has_queues);

// How much of its line a job takes up. That is its GPUs, or one GPU if it has none.
MilliGpu length_of(const JobKind& kind);

// Lets the history's recent jobs fade up to `now`. Nothing fades within a minute of the last time.
void fade_recent_jobs(ForecastHistory& history, Millis now);

// Adds a job that starts now. `request` is that of one of its pods.
void learn_start(ForecastHistory& history, const JobKind& kind, const Request& request,
                 Millis submitted, Millis now);

// Adds the wait of a job that could not start at once. REQUIRES: learn_start() has just added it.
void learn_wait(ForecastHistory& history, const JobKind& kind, Millis waited);

// Completes the estimate of a job's wait from the recent jobs of its line. Where those say nothing,
// `simulated` stands in.
WaitEstimate estimate_of(const ForecastHistory& history, const JobKind& job, bool has_queues,
                         MilliGpu ahead, Millis simulated);

// The time in which `ahead` of a job's line would start at the recent rate. Only jobs of at least
// its priority count. Absent if the line has hardly moved.
std::optional<Millis> wait_by_rate(const ForecastHistory& history, const JobKind& job,
                                   bool has_queues, MilliGpu ahead);

// The mean time between submissions of these jobs. Absent if they are too few to tell.
std::optional<Millis> time_between_arrivals(const ForecastHistory& history, const RecentJobs& jobs);

}  // namespace kerf
