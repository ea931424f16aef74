#include "tools/forecast/forecast.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/forecast/calibration.h"
#include "tools/forecast/recent_jobs.h"
#include "tools/forecast/run_times.h"

namespace kerf {
namespace {

using Outcome = JobForecast::Outcome;
using Undeclared = ForwardRunOptions::Undeclared;

constexpr std::uint64_t kWorkToLoadAnObject = 60;

// The jobs that the dry run has started or that wait for room or quota, in the order of scheduling.
std::vector<WaitingJob> jobs_to_forecast(const DryRun& dry_run) {
  const Snapshot& snapshot = dry_run.snapshot();
  const bool expects_nodes = snapshot.autoscaler && !snapshot.autoscaler->wanted.empty();
  std::vector<WaitingJob> jobs;
  std::map<std::string_view, std::size_t> by_gang;
  for (std::size_t i = 0; i < snapshot.waiting.size(); ++i) {
    const PodId id(snapshot.running.size() + i);
    const Pod& pod = snapshot.waiting[i];
    const std::optional<Refusal>& why = dry_run.status_of(id).why;
    const bool may_start = !why || waits_for_capacity(why->reason) ||
                           (expects_nodes && kind_of(why->reason) == ReasonKind::kNeverFits);
    if (dry_run.is_a_reservation(id) || !may_start) continue;
    const std::string& gang = pod.constraints->scheduling->gang;
    const MilliGpu gpus = dry_run.request_of(id).total_gpu();
    // The members beyond a gang's minimum may wait while the others start.
    const std::size_t position =
        gang.empty() || !why ? jobs.size() : by_gang.try_emplace(gang, jobs.size()).first->second;
    if (position == jobs.size()) {
      jobs.push_back({{id}, kind_of_job(*pod.constraints, pod.priority, gpus), pod.created});
      continue;
    }
    WaitingJob& job = jobs[position];
    job.pods.push_back(id);
    job.kind.gpus += gpus;
    ++job.kind.pods;
  }
  std::ranges::stable_sort(jobs, [](const WaitingJob& a, const WaitingJob& b) {
    return std::tie(b.kind.priority, a.created) < std::tie(a.kind.priority, b.created);
  });
  return jobs;
}

bool is_far_sooner(std::optional<Millis> wait, std::optional<Millis> other) {
  return wait && (!other || *wait * 3 < *other * 2);
}

// How far the forward run has got in one Line.
struct LineProgress {
  MilliGpu ahead;
  MilliGpu started;

  // The wait of the last job so far, had the line kept its pace after the run was cut off.
  Millis extrapolate(Millis cut_off_after) const {
    const double ratio = static_cast<double>(ahead.count()) /
                         static_cast<double>(std::max(started, kWholeGpu).count());
    return Millis(std::llround(static_cast<double>(cut_off_after.count()) * std::max(ratio, 1.0)));
  }
};

}  // namespace

Forecasts::Forecasts(const Snapshot& snapshot, const ForecastOptions& options) {
  if (snapshot.waiting.empty()) return;
  ForecastHistory history = snapshot.forecast_history;
  fade_recent_jobs(history, snapshot.taken_at);
  const bool draws = options.guesses || history.jobs_ended >= RunTimeSampler::kFewestJobs;
  DryRun dry_run(snapshot);
  dry_run.run_cycles();
  std::vector<WaitingJob> jobs = jobs_to_forecast(dry_run);
  const ForwardRunResult run = run_forward(
      dry_run, history, jobs,
      {draws ? Undeclared::kAsDrawn : Undeclared::kNever, options.most_work, options.stop});
  // A start is known without history only if it does not depend on when the undeclared pods end.
  std::optional<ForwardRunResult> soonest;
  if (run.lacks_run_times) {
    DryRun again(snapshot);
    again.run_cycles();
    soonest =
        run_forward(again, history, jobs, {Undeclared::kAtOnce, options.most_work, options.stop});
  }
  work_ = dry_run.ledger().work().total() +
          (kWorkToLoadAnObject *
           (dry_run.pod_count() + snapshot.nodes.size() + snapshot.objects.size()));

  has_queues_ = dry_run.planning().quota().is_enabled();
  std::map<Line, LineProgress> lines;
  Calibration calibration;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    for (const PodId id : jobs[i].pods) by_pod_[id] = i;
    JobForecast& forecast = all_.emplace_back(JobForecast{std::move(jobs[i])});
    const JobKind& kind = forecast.job.kind;
    const std::optional<Millis> wait = run.waits[i];
    if (wait == Millis()) {
      forecast.outcome = Outcome::kStartsNow;
      forecast.range.emplace();
      continue;
    }
    const bool awaits_new_nodes = wait && *wait <= run.last_new_node_after;
    if (soonest && !awaits_new_nodes && is_far_sooner(soonest->waits[i], wait)) {
      forecast.outcome = Outcome::kTooLittleHistory;
      continue;
    }
    if (!wait && !run.cut_off_after) {
      forecast.outcome =
          soonest && soonest->cut_off_after ? Outcome::kTooLittleHistory : Outcome::kNoStartInSight;
      continue;
    }
    LineProgress& line = lines[Line::of(kind, has_queues_)];
    forecast.ahead = line.ahead += length_of(kind);
    if (wait) line.started += length_of(kind);
    const Millis simulated = wait ? *wait : line.extrapolate(*run.cut_off_after);
    forecast.estimate = estimate_of(history, kind, has_queues_, line.ahead, simulated);
    forecast.forecast_class = class_of_forecast(kind.gpus, forecast.estimate, run.is_declared);
    forecast.range = calibration.range_for(history, forecast.forecast_class, forecast.estimate);
  }
}

const JobForecast* Forecasts::of(PodId id) const {
  const std::size_t* position = find_or_null(by_pod_, id);
  return position != nullptr ? &all_[*position] : nullptr;
}

JobKind kind_of_job(const PodConstraints& pod, std::int32_t priority, MilliGpu gpus) {
  return {pod.name_space, pod.scheduling->queue, priority, gpus};
}

std::string describe(const JobForecast& forecast) {
  if (forecast.outcome == Outcome::kStartsNow) return "It can start now.";
  if (forecast.outcome == Outcome::kTooLittleHistory) {
    return "There is too little history to forecast its start. " + what_a_forecast_needs();
  }
  if (!forecast.range) {
    return "No start is in sight: it would still wait after all jobs that can be expected to end.";
  }
  return fmt::format("It is likely to start in about {}, with an 80% chance of {} to {}.",
                     rough_duration(forecast.range->p50), rough_duration(forecast.range->p10),
                     rough_duration(forecast.range->p90));
}

std::string what_a_forecast_needs() {
  return fmt::format("That takes declared run times, or {} jobs that Kerf has seen end.",
                     RunTimeSampler::kFewestJobs);
}

std::string in_brief(const JobForecast& forecast) {
  if (forecast.outcome == Outcome::kStartsNow) return "now";
  if (forecast.outcome == Outcome::kTooLittleHistory) return "too little history";
  if (!forecast.range) return "none in sight";
  return fmt::format("in {} ({} to {})", rough_duration(forecast.range->p50),
                     rough_duration(forecast.range->p10), rough_duration(forecast.range->p90));
}

}  // namespace kerf
