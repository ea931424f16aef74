#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "controlplane/scheduler/forecast_thread.h"
#include "controlplane/scheduler/pod_status_updater.h"
#include "controlplane/scheduler/scheduler_metrics.h"

namespace kerf {

// Keeps a ForecastThread informed, and publishes what it produces: each waiting pod's forecast in
// its status, and the record of past forecasts in the metrics.
class ForecastReporter {
 public:
  ForecastReporter(const EngineOptions& settings, PodStatusUpdater& pod_statuses,
                   SchedulerMetrics& metrics)
      : pod_statuses_(&pod_statuses), metrics_(&metrics), thread_(settings) {}

  void observe(Millis now, std::span<const Event> events) { thread_.observe(now, events); }
  void note_eviction(PodId id) { thread_.note_eviction(id); }
  void set_autoscaler_state(AutoscalerState state) {
    thread_.set_autoscaler_state(std::move(state));
  }
  void restore(ForecastHistory history);

  // Passes the observed events to the thread, takes its results, and queues a few status writes.
  // Forecasts are made only if `publishes`.
  void pump(Millis now, const Engine& engine, bool publishes);

  // The history in its stored form. Absent while there is nothing to save.
  const std::optional<std::string>& history() const { return history_; }

 private:
  PodStatusUpdater* pod_statuses_;
  SchedulerMetrics* metrics_;
  ForecastThread thread_;
  std::optional<std::string> history_;
  std::vector<JobForecast> unpublished_;  // The next one is at the back.
  Millis refreshed_at_;
  Millis next_write_at_;
  Millis next_use_at_;  // When the thread is next told of the queues' recent use.
};

}  // namespace kerf
