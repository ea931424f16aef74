#include "controlplane/scheduler/forecast_reporter.h"

#include <algorithm>
#include <array>

namespace kerf {
namespace {

constexpr Millis kPerWrite{50};
constexpr Millis kBetweenUses{10'000};
constexpr int kPodsPerPump = 1000;

}  // namespace

void ForecastReporter::restore(ForecastHistory history) {
  history_.reset();
  thread_.restore(std::move(history));
}

void ForecastReporter::pump(Millis now, const Engine& engine, bool publishes) {
  if (publishes && now >= next_use_at_) {
    thread_.observe(now, std::array<Event, 2>{event::UseRestored{engine.recent_use()},
                                              event::BudgetsRestored{engine.budget_use()}});
    next_use_at_ = now + kBetweenUses;
  }
  const bool is_any_refused =
      std::ranges::any_of(engine.counts().waiting, [](auto pods) { return pods > 0; });
  ForecastThread::Output output = thread_.exchange(now, publishes && is_any_refused);
  if (publishes) metrics_->count_forecasts(output.record);
  if (output.history) history_ = std::move(output.history);
  if (output.refreshed_at) {
    refreshed_at_ = *output.refreshed_at;
    unpublished_ = std::move(output.forecasts);
    std::ranges::reverse(unpublished_);
  }
  next_write_at_ = std::max(next_write_at_, now - Millis(1000));
  for (int i = 0; i < kPodsPerPump && publishes && !unpublished_.empty() && next_write_at_ <= now;
       ++i) {
    JobForecast& next = unpublished_.back();
    if (pod_statuses_->set_forecast(next.job.pods.back(), next.range, refreshed_at_)) {
      next_write_at_ += kPerWrite;
    }
    next.job.pods.pop_back();
    if (next.job.pods.empty()) unpublished_.pop_back();
  }
}

}  // namespace kerf
