#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/request.h"

namespace kerf {

// How long a job is likely to wait from now: the 10th, 50th and 90th percentiles.
struct WaitRange {
  Millis p10;
  Millis p50;
  Millis p90;

  bool operator==(const WaitRange&) const = default;
};

// Counts that fade with time are stored in millionths of a job.
inline constexpr std::int64_t kOneJob = 1'000'000;

// Jobs whose run times are learned together.
struct JobGroup {
  std::string tenant;  // The queue that the jobs name, or else their namespace.
  std::size_t size_class = 0;

  auto operator<=>(const JobGroup&) const = default;
};

// A life table. For each span of ages, it counts the jobs that ran into that span and those that
// ended within it.
struct LifeTable {
  static constexpr std::size_t kSpans = 36;

  std::vector<std::int64_t> reached;  // Both are empty, or have kSpans entries.
  std::vector<std::int64_t> ended;
  Millis updated;

  bool operator==(const LifeTable&) const = default;
};

// Jobs that are alike as far as the order of scheduling goes.
struct JobKind {
  std::string name_space;
  std::string queue;
  std::int32_t priority = 0;
  MilliGpu gpus;  // Of all pods together.
  int pods = 1;

  auto operator<=>(const JobKind&) const = default;
};

inline const std::string& tenant_of(const JobKind& kind) {
  return kind.queue.empty() ? kind.name_space : kind.queue;
}

// How many jobs of one kind have recently started, and how many of those were submitted recently.
struct RecentJobs {
  Request request;  // Of one pod of the latest job.
  std::int64_t started = 0;
  std::int64_t submitted = 0;
  // How many of those that started had to wait, and the sum of their waits on_log_scale().
  std::int64_t waited = 0;
  std::int64_t log_waits = 0;

  bool operator==(const RecentJobs&) const = default;
};

// Three estimates of one job's wait, before calibration.
struct WaitEstimate {
  Millis simulated;        // By running the engine forward.
  Millis by_rate;          // The GPUs ahead in line, over the recent rate of starts.
  Millis by_recent_waits;  // The typical wait of the line's jobs that have recently started.

  bool operator==(const WaitEstimate&) const = default;
};

// Forecasts whose errors are learned together.
struct ForecastClass {
  std::size_t size_class = 0;
  int magnitude = 0;         // Grows with the logarithm of the estimated wait.
  bool is_declared = false;  // Whether nearly all jobs had declared their run times.

  auto operator<=>(const ForecastClass&) const = default;
};

struct PastForecast {
  WaitEstimate estimate;
  Millis waited;

  bool operator==(const PastForecast&) const = default;
};

// What has been learned of a cluster's jobs in order to forecast their starts. A later scheduler
// restores it, and the operator's commands read it.
struct ForecastHistory {
  std::int64_t jobs_ended = 0;
  LifeTable all_run_times;
  std::map<JobGroup, LifeTable> run_times;

  std::map<JobKind, RecentJobs> recent_jobs;
  Millis faded_at;  // When `recent_jobs` and `observed` last faded.
  Millis observed;  // The time that `recent_jobs` covers. It fades as they do.

  std::map<ForecastClass, std::vector<PastForecast>> past_forecasts;  // The oldest comes first.

  bool operator==(const ForecastHistory&) const = default;
};

}  // namespace kerf
