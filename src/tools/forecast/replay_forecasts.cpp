#include "tools/forecast/replay_forecasts.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "base/text.h"
#include "tools/forecast/run_times.h"

namespace kerf {
namespace {

constexpr std::size_t kWaitsInBaseline = 20;

WaitRange percentiles_of(const std::deque<Millis>& waits) {
  if (waits.empty()) return {};
  std::vector<Millis> sorted(waits.begin(), waits.end());
  std::ranges::sort(sorted);
  const auto at = [&sorted](std::size_t percent) { return sorted[sorted.size() * percent / 100]; };
  return {at(10), at(50), at(90)};
}

}  // namespace

ReplayForecasts::ReplayForecasts(const Replay& replay)
    : replay_(&replay), forecaster_(replay.engine) {}

void ReplayForecasts::on_step(const ReplayStep& step) {
  // Several steps may pass before all that happens at one time has settled.
  if (step.now != now_) forecast_new_jobs();
  now_ = step.now;
  for (const Event& event : step.events) {
    if (std::holds_alternative<event::PodPending>(event)) {
      saved_work_ = std::min(saved_work_ + kWorkPerJob, kMostSavedWork);
    }
    forecaster_.observe(now_, event);
  }
  for (const Action& action : step.actions) {
    if (const auto* bind = std::get_if<action::Bind>(&action)) note_bind(step, *bind);
    if (const auto* evict = std::get_if<action::Evict>(&action)) {
      forecaster_.note_eviction(evict->pod);
    }
    const auto* wait = std::get_if<action::Wait>(&action);
    if (wait == nullptr || wait->pod.index() >= step.pods.size()) continue;
    const std::uint32_t job = step.pods[wait->pod.index()].job;
    if (replay_->jobs[job].submitted == now_ && waits_for_capacity(wait->why.reason)) {
      new_jobs_.try_emplace(job, wait->pod);
    }
  }
  if (new_jobs_.empty()) return;
  forecaster_.observe(now_, event::UseRestored{step.engine->recent_use()});
  forecaster_.observe(now_, event::BudgetsRestored{step.engine->budget_use()});
}

void ReplayForecasts::note_bind(const ReplayStep& step, const action::Bind& bind) {
  forecaster_.observe(now_, event::PodBound{bind.pod, as_bound(bind, *step.engine, now_)});
  if (bind.pod.index() >= step.pods.size()) return;

  const std::uint32_t job = step.pods[bind.pod.index()].job;
  const auto unstarted = unstarted_.extract(job);
  if (unstarted.empty()) return;
  const Entry& entry = entries_[unstarted.mapped()];
  const Millis waited = now_ - replay_->jobs[job].submitted;
  record_.add(entry.range, waited);
  baseline_record_.add(entry.baseline, waited);
  std::deque<Millis>& last_waits = last_waits_like(job);
  last_waits.push_back(waited);
  if (last_waits.size() > kWaitsInBaseline) last_waits.pop_front();
}

std::deque<Millis>& ReplayForecasts::last_waits_like(std::uint32_t job) {
  return last_waits_.at(job_size_class(replay_->jobs[job].total_gpu()));
}

void ReplayForecasts::forecast_new_jobs() {
  for (const auto& [job, id] : std::exchange(new_jobs_, {})) {
    if (!forecaster_.is_waiting(id)) continue;
    const std::optional<WaitRange> range = forecast(id);
    const WaitRange baseline = percentiles_of(last_waits_like(job));
    unstarted_[job] = entries_.size();
    entries_.push_back({job, range.value_or(baseline), baseline});
    const bool is_a_guess =
        !range || (!replay_->tells_durations &&
                   forecaster_.history().jobs_ended < RunTimeSampler::kFewestJobs);
    guesses_ += is_a_guess ? 1 : 0;
  }
}

std::optional<WaitRange> ReplayForecasts::forecast(PodId id) {
  const auto refresh = [this] {
    if (std::exchange(refreshed_at_, now_) == now_) return;
    forecaster_.refresh(now_, {.guesses = true});
    saved_work_ -= static_cast<std::int64_t>(forecaster_.work_of_last_refresh());
  };
  if (saved_work_ > kMostSavedWork / 2 || (saved_work_ > 0 && forecaster_.is_stale_for(now_, id))) {
    refresh();
  }
  if (const auto range = forecaster_.first_forecast_of(id)) return range;
  if (const auto range = forecaster_.extrapolate(now_, id)) return range;
  // Nothing is known of the job's line. The debt is limited, since a job may never get a forecast.
  if (saved_work_ > -kMostSavedWork) refresh();
  return forecaster_.first_forecast_of(id);
}

std::string ReplayForecasts::as_csv() const {
  std::string text = "job,p10,p50,p90\n";
  for (const auto& [job, range, baseline] : entries_) {
    text +=
        fmt::format("{},{},{},{}\n", csv_text(replay_->jobs[job].name), range.p10.count() / 1000,
                    range.p50.count() / 1000, range.p90.count() / 1000);
  }
  return text;
}

ForecastScore ReplayForecasts::score() const {
  const auto jobs = static_cast<double>(std::max<std::int64_t>(record_.jobs(), 1));
  return {static_cast<std::size_t>(record_.jobs()), guesses_, record_.loss / jobs,
          baseline_record_.loss / jobs, 100 * static_cast<double>(record_.within) / jobs};
}

}  // namespace kerf
