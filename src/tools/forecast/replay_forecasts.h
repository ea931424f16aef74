#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/job_size_class.h"
#include "sim/run/replay_summary.h"
#include "tools/forecast/forecaster.h"

namespace kerf {

// Watches a replay, forecasts the wait of each job that cannot start at once, and scores the
// forecasts. It sees only what the engine has seen up to the job's submission.
//
// A forward run for every job would take hours on a long trace. So the runs get a fixed amount of
// work for each job, and the jobs in between are extrapolated from the last run.
class ReplayForecasts final : public ReplayObserver {
 public:
  explicit ReplayForecasts(const Replay& replay);

  void on_step(const ReplayStep& step) override;

  // CSV with the columns job, p10, p50 and p90, in seconds and in the order of submission.
  std::string as_csv() const;
  ForecastScore score() const;

 private:
  // The work of forward runs, as the WorkCounter counts it.
  static constexpr std::int64_t kWorkPerJob = 1200;
  static constexpr std::int64_t kMostSavedWork = 20'000'000;

  struct Entry {
    std::uint32_t job = 0;
    WaitRange range;
    WaitRange baseline;
  };

  void note_bind(const ReplayStep& step, const action::Bind& bind);
  void forecast_new_jobs();
  std::optional<WaitRange> forecast(PodId id);
  std::deque<Millis>& last_waits_like(std::uint32_t job);

  const Replay* replay_;
  Forecaster forecaster_;
  Millis now_;
  std::int64_t saved_work_ = kMostSavedWork;
  std::optional<Millis> refreshed_at_;
  // The jobs that were refused at `now_`, when they were submitted, each with one of its pods.
  std::map<std::uint32_t, PodId> new_jobs_;
  std::vector<Entry> entries_;
  std::map<std::uint32_t, std::size_t> unstarted_;  // By job, its position in `entries_`.
  std::size_t guesses_ = 0;

  std::array<std::deque<Millis>, kJobSizeClasses.size()> last_waits_;
  ForecastRecord record_;
  ForecastRecord baseline_record_;
};

}  // namespace kerf
