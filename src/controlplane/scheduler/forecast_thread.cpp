#include "controlplane/scheduler/forecast_thread.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "scheduler/framework/deadline.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

constexpr int kNiceness = 10;
constexpr std::chrono::milliseconds kPause{200};
// Most pods are bound within this time, and need no forecast.
constexpr Millis kAfterAnArrival{10'000};
constexpr Millis kBetweenRefreshes{60'000};
// The pause after a refresh is this many times as long as the refresh took.
constexpr std::int64_t kRestFactor = 9;
constexpr Millis kBetweenEncodings{5000};

}  // namespace

ForecastThread::ForecastThread(const EngineOptions& settings)
    : forecaster_(settings), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ForecastThread::observe(Millis now, std::span<const Event> events) {
  for (const Event& event : events) unsent_.events.emplace_back(now, event);
}

void ForecastThread::restore(ForecastHistory history) {
  if (!unsent_.history) ++restores_asked_;
  unsent_.history = std::move(history);
}

ForecastThread::Output ForecastThread::exchange(Millis now, bool wants_forecasts) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  // The thread takes the input only when it is ready for more.
  if (!lock || input_) return {};
  unsent_.now = now;
  unsent_.wants_forecasts = wants_forecasts;
  input_ = std::exchange(unsent_, {});
  if (output_.restores != restores_asked_) output_.history.reset();
  return std::exchange(output_, {});
}

void ForecastThread::run(const std::stop_token& stop) {
  // On Linux, this sets the priority of one thread.
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNiceness);
  for (Output output; !stop.stop_requested();) {
    std::optional<Input> input;
    {
      std::unique_lock lock(mutex_);
      std::condition_variable_any().wait_for(lock, stop, kPause, [] { return false; });
      if (!input_) continue;
      input = std::exchange(input_, std::nullopt);
      output_ = std::exchange(output, {});
    }
    learn_from(*input);
    if (input->wants_forecasts && is_refresh_due(input->now)) {
      const Millis began = steady_now();
      output.forecasts = forecaster_.refresh(input->now, {.stop = stop});
      output.refreshed_at = input->now;
      not_before_ = input->now + ((steady_now() - began) * (kRestFactor + 1));
      refresh_at_ = input->now + kBetweenRefreshes;
    }
    const ForecastHistory& history = forecaster_.history();
    if (steady_now() >= encode_at_ && std::exchange(has_learned_, false) &&
        history != ForecastHistory()) {
      output.history = encode_forecast_history(history);
      encode_at_ = steady_now() + kBetweenEncodings;
    }
    output.restores = restores_done_;
    output.record = forecaster_.take_record();
  }
}

void ForecastThread::learn_from(Input& input) {
  has_learned_ |= !input.events.empty() || input.history;
  if (input.history) {
    forecaster_.restore(std::move(*input.history));
    ++restores_done_;
    encode_at_ = Millis();
  }
  if (input.autoscaler) forecaster_.set_autoscaler_state(std::move(*input.autoscaler));
  for (const PodId id : input.evicted) forecaster_.note_eviction(id);
  for (auto& [time, event] : input.events) forecaster_.observe(time, std::move(event));
}

bool ForecastThread::is_refresh_due(Millis now) {
  if (std::exchange(arrivals_seen_, forecaster_.arrivals()) != arrivals_seen_) {
    set_if_earlier(refresh_at_, now + kAfterAnArrival);
  }
  return refresh_at_ && now >= std::max(*refresh_at_, not_before_);
}

}  // namespace kerf
