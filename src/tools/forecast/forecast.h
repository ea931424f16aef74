#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "tools/forecast/forward_run.h"

namespace kerf {

// When one waiting job is likely to start.
struct JobForecast {
  enum class Outcome : std::uint8_t {
    kStartsNow,
    kForecast,
    kTooLittleHistory,  // It waits for pods that declare no run time, and too few jobs have ended.
    kNoStartInSight,    // It would still wait once all pods that can be expected to end have ended.
  };

  WaitingJob job;
  Outcome outcome = Outcome::kForecast;
  std::optional<WaitRange> range;  // Set for the first two outcomes.

  // What the range was made from.
  MilliGpu ahead;  // The length of its Line, up to and including the job.
  WaitEstimate estimate;
  ForecastClass forecast_class;
};

struct ForecastOptions {
  // Whether to make forecasts even with too little history, from assumed run times.
  bool guesses = false;
  std::uint64_t most_work = ForwardRunOptions().most_work;
  std::stop_token stop;  // It cuts the forward run off.
};

// The forecasts for all jobs of a snapshot that wait for room or quota. A job that waits for
// anything else, such as a missing volume or member, has none.
//
// They come from one forward run of the real engine, so they allow for everything that the engine
// does. The same snapshot always gives the same forecasts.
class Forecasts {
 public:
  explicit Forecasts(const Snapshot& snapshot, const ForecastOptions& options = {});

  const std::vector<JobForecast>& all() const { return all_; }
  // `id` is the pod's id in a DryRun of the snapshot. Returns null if the pod has no forecast.
  const JobForecast* of(PodId id) const;
  bool has_queues() const { return has_queues_; }
  // What it took to make them, as the WorkCounter counts.
  std::uint64_t work() const { return work_; }

 private:
  std::vector<JobForecast> all_;
  absl::flat_hash_map<PodId, std::size_t> by_pod_;
  bool has_queues_ = false;
  std::uint64_t work_ = 0;
};

// The kind of a job that has only this pod so far.
JobKind kind_of_job(const PodConstraints& pod, std::int32_t priority, MilliGpu gpus);

// A sentence about the job, such as "It is likely to start in about 40 min, ...".
std::string describe(const JobForecast& forecast);
// The same in a few words, for a table.
std::string in_brief(const JobForecast& forecast);
// A sentence for those who are told that there is too little history.
std::string what_a_forecast_needs();

}  // namespace kerf
