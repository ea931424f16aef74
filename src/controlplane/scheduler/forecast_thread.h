#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tools/forecast/forecaster.h"

namespace kerf {

// Runs a Forecaster on a thread of low priority, so that forecasting delays no bind. The
// scheduler's thread calls every function here, and never waits for the other.
class ForecastThread {
 public:
  // What the thread has produced.
  struct Output {
    std::optional<Millis> refreshed_at;  // Set if `forecasts` are new.
    std::vector<JobForecast> forecasts;
    std::optional<std::string> history;  // In its stored form.
    int restores = 0;                    // How many histories the thread had restored by then.
    ForecastRecord record;               // Of the jobs that have started since the last output.
  };

  explicit ForecastThread(const EngineOptions& settings);

  void observe(Millis now, std::span<const Event> events);
  void note_eviction(PodId id) { unsent_.evicted.push_back(id); }
  void set_autoscaler_state(AutoscalerState state) { unsent_.autoscaler = std::move(state); }
  // From now on, no output has a history that was encoded before this one was restored.
  void restore(ForecastHistory history);

  // Passes on what has been observed, and returns what has been produced since the last call. New
  // forecasts are made only while `wants_forecasts`.
  Output exchange(Millis now, bool wants_forecasts);

 private:
  struct Input {
    std::deque<std::pair<Millis, Event>> events;
    std::vector<PodId> evicted;
    std::optional<ForecastHistory> history;
    std::optional<AutoscalerState> autoscaler;
    Millis now;
    bool wants_forecasts = false;
  };

  void run(const std::stop_token& stop);
  void learn_from(Input& input);
  bool is_refresh_due(Millis now);

  // Only the scheduler's thread uses these two.
  Input unsent_;
  int restores_asked_ = 0;

  std::mutex mutex_;  // Guards the next two.
  std::optional<Input> input_;
  Output output_;

  // Only the forecasting thread uses these.
  Forecaster forecaster_;
  int restores_done_ = 0;
  std::uint64_t arrivals_seen_ = 0;
  Millis not_before_;
  std::optional<Millis> refresh_at_;
  bool has_learned_ = false;  // Whether the history may have changed since it was last encoded.
  Millis encode_at_;

  std::jthread thread_;
};

}  // namespace kerf
