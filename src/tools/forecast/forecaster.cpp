#include "tools/forecast/forecaster.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include "base/containers.h"
#include "base/overloaded.h"
#include "model/job_size_class.h"
#include "tools/forecast/run_times.h"

namespace kerf {
namespace {

// The jobs of one backlog err alike, so only about this many of them are kept for calibration.
constexpr double kSamplesPerLine = 8;
// A forward run is stale once a line has changed by this factor, or this part of its wait has
// passed.
constexpr double kStaleChange = 1.15;
constexpr double kStalePartOfWait = 0.3;

template <typename Unit>
double ratio_of(Amount<Unit> a, Amount<Unit> b) {
  return static_cast<double>(a.count()) / static_cast<double>(b.count());
}

}  // namespace

void ForecastRecord::add(const WaitRange& range, Millis waited) {
  if (waited < range.p10) {
    ++earlier;
  } else {
    ++(waited > range.p90 ? later : within);
  }
  loss += pinball_loss(range, waited);
}

void Forecaster::observe(Millis now, Event event) {
  std::visit(Overloaded{[&](const event::PodPending& one) {
                          const Pod& pod = one.pod;
                          if (pod.constraints->scheduling->reservation || jobs_.contains(one.id)) {
                            return;
                          }
                          job_for(one.id, *pod.constraints, pod.request, pod.priority, now);
                          ++arrivals_;
                        },
                        [&](const event::PodBound& one) { note_bound(one.id, one.bound_pod, now); },
                        [&](const event::PodRemoved& one) { note_removed(one.id, now); },
                        [&](const event::MixRestored& one) { known_.learned = one.learned; },
                        [&](const event::UseRestored& one) { known_.recent_use = one.use; },
                        [&](const event::BudgetsRestored& one) { known_.budget_use = one.use; },
                        [](const auto& /*other*/) {}},
             event);
  observed_.apply(std::move(event));
}

void Forecaster::note_eviction(PodId id) {
  if (const auto* job = find_or_null(jobs_, id)) (*job)->was_evicted = true;
}

void Forecaster::restore(ForecastHistory history) {
  known_.forecast_history = std::move(history);
  calibration_ = {};
}

Forecaster::Job& Forecaster::job_for(PodId id, const PodConstraints& pod, const Request& request,
                                     std::int32_t priority, Millis now) {
  if (const auto* known = find_or_null(jobs_, id)) return **known;
  const SchedulingPolicy& scheduling = *pod.scheduling;
  std::shared_ptr<Job> own;
  std::shared_ptr<Job>& job = scheduling.gang.empty() ? own : gangs_[scheduling.gang];
  if (!job) {
    job = std::make_shared<Job>(Job{.gang = scheduling.gang,
                                    .kind = kind_of_job(pod, priority, request.total_gpu()),
                                    .request = request,
                                    .submitted = now,
                                    .can_end = scheduling.lifespan == Lifespan::kEnds});
  } else {
    count_in_line(*job, -1);
    // A member beyond the most that the gang has had is a new one, and not a replacement.
    if (job->pods == job->kind.pods) {
      job->kind.gpus += request.total_gpu();
      ++job->kind.pods;
    }
  }
  ++job->pods;
  count_in_line(*job, 1);
  return *(jobs_[id] = job);
}

void Forecaster::note_bound(PodId id, const BoundPod& pod, Millis now) {
  if (pod.constraints->scheduling->reservation) return;
  const bool was_seen_waiting = jobs_.contains(id);
  Job& job = job_for(id, *pod.constraints, pod.request, pod.priority, now);
  if (job.started) return;
  count_in_line(job, -1);
  job.started = was_seen_waiting || pod.since == Millis() ? now : std::min(pod.since, now);
  if (!was_seen_waiting) return;
  ForecastHistory& history = known_.forecast_history;
  learn_start(history, job.kind, job.request, job.submitted, now);
  const std::optional<FirstForecast> forecast = std::exchange(job.first_forecast, std::nullopt);
  if (!forecast) return;
  const Millis waited = std::max(now - forecast->made_at, Millis());
  record_.add(forecast->range, waited);
  learn_wait(history, job.kind, waited);
  if (forecast->is_for_calibration) {
    calibration_.learn(history, forecast->forecast_class, {forecast->estimate, waited});
  }
}

void Forecaster::note_removed(PodId id, Millis now) {
  const auto entry = jobs_.extract(id);
  if (entry.empty()) return;
  Job& job = *entry.mapped();
  if (--job.pods > 0) return;
  count_in_line(job, -1);
  gangs_.erase(job.gang);
  if (!job.started || !job.can_end) return;
  const JobKind& kind = job.kind;
  learn_run_time(known_.forecast_history, {tenant_of(kind), job_size_class(kind.gpus)},
                 now - *job.started, !job.was_evicted, now);
}

void Forecaster::count_in_line(const Job& job, int sign) {
  if (job.started) return;
  const auto entry = waiting_jobs_.try_emplace(job.kind).first;
  entry->second += sign;
  if (entry->second == 0) waiting_jobs_.erase(entry);
}

MilliGpu Forecaster::ahead_of(const Job& job) const {
  MilliGpu ahead;
  for (const auto& [kind, count] : waiting_jobs_) {
    if (is_in_line_with(kind, job.kind, has_queues_)) ahead += length_of(kind) * count;
  }
  return ahead;
}

void Forecaster::remember(Job& job, MilliGpu ahead, FirstForecast forecast) {
  if (job.started || job.first_forecast) return;
  double& credit = sampling_credit_[forecast.forecast_class];
  credit += kSamplesPerLine * ratio_of(length_of(job.kind), ahead);
  forecast.is_for_calibration = credit >= 1;
  if (forecast.is_for_calibration) credit = 0;
  job.first_forecast = forecast;
}

std::vector<JobForecast> Forecaster::refresh(Millis now, const ForecastOptions& options) {
  const std::vector<PodId> ids = observed_.waiting_ids();
  if (ids.empty()) return {};
  Snapshot snapshot = known_;
  snapshot.taken_at = refreshed_at_ = now;
  observed_.copy_into(snapshot);
  const Forecasts forecasts(snapshot, options);
  work_of_last_refresh_ = forecasts.work();
  has_queues_ = forecasts.has_queues();
  line_ends_.clear();
  std::vector<JobForecast> all = forecasts.all();
  for (JobForecast& one : all) {
    for (PodId& id : one.job.pods) id = ids[id.index() - snapshot.running.size()];
    const auto* job = find_or_null(jobs_, one.job.pods.front());
    if (one.outcome != JobForecast::Outcome::kForecast || job == nullptr) continue;
    line_ends_[line_of(one.job.kind)] = {one.ahead, one.estimate.simulated,
                                         one.forecast_class.is_declared};
    remember(**job, one.ahead, {now, *one.range, one.estimate, one.forecast_class});
  }
  return all;
}

bool Forecaster::is_stale_for(Millis now, PodId id) const {
  const Job& job = *jobs_.at(id);
  const LineEnd* end = find_or_null(line_ends_, line_of(job.kind));
  return end == nullptr ||
         std::abs(std::log(ratio_of(ahead_of(job), end->ahead))) > std::log(kStaleChange) ||
         ratio_of(now - refreshed_at_, end->simulated) > kStalePartOfWait;
}

std::optional<WaitRange> Forecaster::extrapolate(Millis now, PodId id) {
  Job& job = *jobs_.at(id);
  ForecastHistory& history = known_.forecast_history;
  fade_recent_jobs(history, now);
  const MilliGpu ahead = ahead_of(job);
  const LineEnd* end = find_or_null(line_ends_, line_of(job.kind));
  const std::optional<Millis> by_rate = wait_by_rate(history, job.kind, has_queues_, ahead);
  if (end == nullptr && !by_rate) return std::nullopt;
  const Millis simulated = end == nullptr
                               ? *by_rate
                               : Millis(std::llround(static_cast<double>(end->simulated.count()) *
                                                     ratio_of(ahead, end->ahead)));
  const WaitEstimate estimate = estimate_of(history, job.kind, has_queues_, ahead, simulated);
  const ForecastClass forecast_class =
      class_of_forecast(job.kind.gpus, estimate, end != nullptr && end->is_declared);
  const WaitRange range = calibration_.range_for(history, forecast_class, estimate);
  remember(job, ahead, {now, range, estimate, forecast_class});
  return range;
}

std::optional<WaitRange> Forecaster::first_forecast_of(PodId id) const {
  const auto* job = find_or_null(jobs_, id);
  if (job == nullptr || !(*job)->first_forecast) return std::nullopt;
  return (*job)->first_forecast->range;
}

bool Forecaster::is_waiting(PodId id) const {
  const auto* job = find_or_null(jobs_, id);
  return job != nullptr && !(*job)->started;
}

}  // namespace kerf
