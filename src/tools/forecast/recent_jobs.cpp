#include "tools/forecast/recent_jobs.h"

#include <algorithm>
#include <cmath>

#include "model/job_size_class.h"
#include "tools/forecast/calibration.h"

namespace kerf {
namespace {

constexpr double kMemory = 6 * 3'600'000.0;  // In this many milliseconds, a count fades by e.
constexpr Millis kBetweenFadings{60'000};
constexpr Millis kShortestObservation{600'000};
constexpr std::size_t kMaxKinds = 512;
constexpr std::int64_t kNegligible = kOneJob / 100;

std::int64_t faded(std::int64_t amount, Millis time) {
  return std::llround(static_cast<double>(amount) *
                      std::exp(-static_cast<double>(std::max(time, Millis()).count()) / kMemory));
}

// The time that `jobs` take, if `per_observation` of them come in the time that the history covers.
std::optional<Millis> time_for(double jobs, double per_observation,
                               const ForecastHistory& history) {
  constexpr double kYear = 365 * 86'400'000.0;
  if (history.observed < kShortestObservation) return std::nullopt;
  return Millis(std::llround(
      std::min(static_cast<double>(history.observed.count()) * jobs / per_observation, kYear)));
}

}  // namespace

Line Line::of(const JobKind& kind, bool has_queues) {
  return {has_queues ? std::optional(tenant_of(kind)) : std::nullopt, job_size_class(kind.gpus)};
}

bool is_in_line_with(const JobKind& kind, const JobKind& job, bool has_queues) {
  return kind.priority >= job.priority && job_size_class(kind.gpus) == job_size_class(job.gpus) &&
         (!has_queues || tenant_of(kind) == tenant_of(job));
}

MilliGpu length_of(const JobKind& kind) { return kind.gpus > MilliGpu() ? kind.gpus : kWholeGpu; }

void fade_recent_jobs(ForecastHistory& history, Millis now) {
  // An empty history begins with its first job, and a clock that has jumped back passes no time.
  if (history.recent_jobs.empty()) history.observed = Millis();
  if (history.recent_jobs.empty() || now < history.faded_at) history.faded_at = now;
  const Millis passed = now - history.faded_at;
  if (passed < kBetweenFadings) return;
  const auto memory = static_cast<std::int64_t>(kMemory);
  history.observed = Millis(memory - faded(memory - history.observed.count(), passed));
  history.faded_at = now;
  const double kept = std::exp(-static_cast<double>(passed.count()) / kMemory);
  for (auto& [kind, jobs] : history.recent_jobs) {
    for (std::int64_t* count : {&jobs.started, &jobs.submitted, &jobs.waited, &jobs.log_waits}) {
      *count = static_cast<std::int64_t>(static_cast<double>(*count) * kept);
    }
  }
  std::erase_if(history.recent_jobs,
                [](const auto& one) { return one.second.started < kNegligible; });
}

void learn_start(ForecastHistory& history, const JobKind& kind, const Request& request,
                 Millis submitted, Millis now) {
  fade_recent_jobs(history, now);
  auto& kinds = history.recent_jobs;
  if (kinds.size() >= kMaxKinds && !kinds.contains(kind)) {
    kinds.erase(
        std::ranges::min_element(kinds, {}, [](const auto& one) { return one.second.started; }));
  }
  RecentJobs& jobs = kinds[kind];
  // A request's lists may be long, and the history has to fit in a ConfigMap.
  constexpr std::size_t kMaxListed = 4;
  jobs.request = {request.cpu, request.memory, request.gpu};
  if (request.models.size() <= kMaxListed) jobs.request.models = request.models;
  if (request.tolerations.size() <= kMaxListed) jobs.request.tolerations = request.tolerations;
  if (!request.pool.is_claims()) jobs.request.pool = request.pool;
  jobs.started += kOneJob;
  jobs.submitted += faded(kOneJob, now - submitted);
}

void learn_wait(ForecastHistory& history, const JobKind& kind, Millis waited) {
  RecentJobs& jobs = history.recent_jobs.at(kind);
  jobs.waited += kOneJob;
  jobs.log_waits += std::llround(on_log_scale(waited) * kOneJob);
}

WaitEstimate estimate_of(const ForecastHistory& history, const JobKind& job, bool has_queues,
                         MilliGpu ahead, Millis simulated) {
  const Millis by_rate = wait_by_rate(history, job, has_queues, ahead).value_or(simulated);
  double waited = 0;
  double log_waits = 0;
  for (const auto& [kind, jobs] : history.recent_jobs) {
    if (kind.priority != job.priority || !is_in_line_with(kind, job, has_queues)) continue;
    waited += static_cast<double>(jobs.waited);
    log_waits += static_cast<double>(jobs.log_waits);
  }
  return {simulated, by_rate, waited > kNegligible ? from_log_scale(log_waits / waited) : by_rate};
}

std::optional<Millis> wait_by_rate(const ForecastHistory& history, const JobKind& job,
                                   bool has_queues, MilliGpu ahead) {
  double started = 0;
  for (const auto& [kind, jobs] : history.recent_jobs) {
    if (is_in_line_with(kind, job, has_queues)) {
      started += static_cast<double>(length_of(kind).count()) * static_cast<double>(jobs.started) /
                 kOneJob;
    }
  }
  if (started < static_cast<double>(length_of(job).count()) / 10) return std::nullopt;
  return time_for(static_cast<double>(ahead.count()), started, history);
}

std::optional<Millis> time_between_arrivals(const ForecastHistory& history,
                                            const RecentJobs& jobs) {
  if (jobs.submitted < kOneJob) return std::nullopt;
  return time_for(kOneJob, static_cast<double>(jobs.submitted), history);
}

}  // namespace kerf
