#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "tools/forecast/calibration.h"
#include "tools/forecast/forecast.h"
#include "tools/forecast/recent_jobs.h"

namespace kerf {

// How forecasts have turned out. Each job counts once, with the first forecast that it got.
struct ForecastRecord {
  std::int64_t earlier = 0;  // The job started before the range.
  std::int64_t within = 0;
  std::int64_t later = 0;
  double loss = 0;  // The sum of pinball_loss().

  void add(const WaitRange& range, Millis waited);
  std::int64_t jobs() const { return earlier + within + later; }
};

// Follows a cluster's events, learns its ForecastHistory from them, and forecasts the starts of the
// jobs that wait. The live scheduler and `kerf replay` each drive one.
class Forecaster {
 public:
  explicit Forecaster(EngineOptions settings) { known_.settings = std::move(settings); }

  // A pod starts with its PodBound event, so BindSucceeded is not enough.
  void observe(Millis now, Event event);
  // Says that the scheduler evicts this pod, so that its end is not taken for its run time.
  void note_eviction(PodId id);
  void set_autoscaler_state(AutoscalerState state) { known_.autoscaler = std::move(state); }
  // Replaces what has been learned.
  void restore(ForecastHistory history);

  // Forecasts all waiting jobs with a new forward run. The results have the pod ids of the events.
  std::vector<JobForecast> refresh(Millis now, const ForecastOptions& options);

  // Forecasts a job that has just joined the end of its line, without a forward run. It scales the
  // last run's wait at the end of that line by how much the line has grown or shrunk since.
  std::optional<WaitRange> extrapolate(Millis now, PodId id);
  // Whether the last run says little about the job, because its line has changed too much since.
  bool is_stale_for(Millis now, PodId id) const;

  // The first forecast for the pod's job. Absent if it has had none, or has started.
  std::optional<WaitRange> first_forecast_of(PodId id) const;
  bool is_waiting(PodId id) const;
  // Grows whenever a pod begins to wait.
  std::uint64_t arrivals() const { return arrivals_; }
  std::uint64_t work_of_last_refresh() const { return work_of_last_refresh_; }
  const ForecastHistory& history() const { return known_.forecast_history; }
  // The record of the jobs that have started since the last call.
  ForecastRecord take_record() { return std::exchange(record_, {}); }

 private:
  struct FirstForecast {
    Millis made_at;
    WaitRange range;
    WaitEstimate estimate;
    ForecastClass forecast_class;
    bool is_for_calibration = false;
  };

  // A gang, or a pod that is in no gang.
  struct Job {
    std::string gang;
    JobKind kind;
    Request request;  // Of its first pod.
    Millis submitted;
    std::optional<Millis> started;
    int pods = 0;  // Those that have not been removed.
    bool can_end = true;
    bool was_evicted = false;
    std::optional<FirstForecast> first_forecast;
  };

  // The end of a line in the last forward run.
  struct LineEnd {
    MilliGpu ahead;
    Millis simulated;
    bool is_declared = false;
  };
  using LineKey = std::pair<Line, std::int32_t>;  // The second is a priority.

  Job& job_for(PodId id, const PodConstraints& pod, const Request& request, std::int32_t priority,
               Millis now);
  void note_bound(PodId id, const BoundPod& pod, Millis now);
  void note_removed(PodId id, Millis now);
  void count_in_line(const Job& job, int sign);
  MilliGpu ahead_of(const Job& job) const;
  LineKey line_of(const JobKind& kind) const {
    return {Line::of(kind, has_queues_), kind.priority};
  }
  void remember(Job& job, MilliGpu ahead, FirstForecast forecast);

  ObservedState observed_;
  Snapshot known_;  // Only the settings, and what the engine and this forecaster have learned.
  Calibration calibration_;
  ForecastRecord record_;
  bool has_queues_ = false;  // As of the last refresh.

  absl::flat_hash_map<PodId, std::shared_ptr<Job>> jobs_;
  absl::flat_hash_map<std::string, std::shared_ptr<Job>> gangs_;
  std::map<JobKind, int> waiting_jobs_;
  std::uint64_t arrivals_ = 0;

  std::map<LineKey, LineEnd> line_ends_;
  Millis refreshed_at_;
  std::uint64_t work_of_last_refresh_ = 0;
  std::map<ForecastClass, double> sampling_credit_;
};

}  // namespace kerf
