#pragma once

#include <map>
#include <string>

#include "controlplane/scheduler/allocation_records.h"
#include "infra/metrics/metrics.h"
#include "scheduler/engine.h"
#include "tools/forecast/forecaster.h"

namespace kerf {

// Counts what the scheduler has done since its process started, across terms and drivers.
class SchedulerMetrics {
 public:
  // `since_seen` is the time from first seeing the pod to binding it.
  void count_bind(Millis since_seen);
  void count_eviction(action::Evict::Cause cause) { ++evictions_[static_cast<std::size_t>(cause)]; }
  void count_bind_error() { ++bind_errors_; }
  void count_forecasts(const ForecastRecord& record);
  AllocationRecords& allocations() { return allocations_; }

  // Adds every metric that follows from these counts and from `engine`. `led` is how long this
  // replica has led since the last call, and the allocated GPUs are charged for that time. So only
  // the leader counts GPU-hours, and their sum over the replicas is right.
  void report(const Engine& engine, Millis led, Metrics& page);

 private:
  void report_gpus(const Engine& engine, Millis led, Metrics& page);

  double binds_ = 0;
  double bind_errors_ = 0;
  ForecastRecord forecasts_;
  Histogram seconds_to_bind_{{0.01, 0.05, 0.25, 1, 5, 30, 300, 3600, 86400}};
  std::map<std::pair<std::string, std::string>, double> gpu_hours_;  // By namespace and model.
  AllocationRecords allocations_;
  std::array<double, kEvictionCauseNames.size()> evictions_{};  // By cause.
};

// Adds the GPUs that each queue is guaranteed, uses, borrows and waits for.
void report_queues(std::span<const QueueReport> queues, Metrics& page);

}  // namespace kerf
