#pragma once

#include <map>
#include <string>

#include "infra/metrics/metrics.h"
#include "scheduler/engine.h"

namespace kerf {

// What the scheduler has done since its process started.
class SchedulerMetrics {
 public:
  void count_bind(Millis since_seen);
  void count_eviction(action::Evict::Cause cause) { ++evictions_[static_cast<std::size_t>(cause)]; }
  void count_bind_error() { ++bind_errors_; }

  // Adds every metric that follows from these counts and from `engine`. The GPUs in use now are
  // charged for the time `led`, so only the leader charges, and a sum over replicas is right.
  void report(const Engine& engine, Millis led, Metrics& page);

 private:
  void report_gpus(const Engine& engine, Millis led, Metrics& page);

  double binds_ = 0;
  double bind_errors_ = 0;
  Histogram seconds_to_bind_{{0.01, 0.05, 0.25, 1, 5, 30, 300, 3600, 86400}};
  std::map<std::pair<std::string, std::string>, double> gpu_hours_;  // By namespace and model.
  std::array<double, 3> evictions_{};                                // By cause.
};

void report_queues(std::span<const QueueReport> queues, Metrics& page);

}  // namespace kerf
