#include "tools/forecast/run_times.h"

#include <algorithm>
#include <cmath>

namespace kerf {
namespace {

constexpr std::size_t kMaxGroups = 256;
// A table forgets half of what it knows with this many further jobs.
constexpr double kHalfLifeOfAGroup = 1000;
constexpr double kHalfLifeOfAll = 3000;
// For a group's own table, that of all jobs weighs as much as this many jobs.
constexpr double kWeightOfAll = 30;
// It also forgets half in this many milliseconds, which is a week.
constexpr double kHalfLifeInTime = 7 * 86'400'000.0;
constexpr double kGoldenRatio = 0.6180339887498949;

// The age in milliseconds at which each span starts. The last one ends after about eight months.
constexpr auto kSpanStarts = [] {
  std::array<double, LifeTable::kSpans + 1> starts{0, 15'000};
  for (std::size_t span = 2; span < starts.size(); ++span) starts[span] = starts[span - 1] * 1.5;
  return starts;
}();

struct Age {
  double time = 0;  // In milliseconds.
  std::size_t span = 0;
  double fraction = 0;  // How much of the span has passed.

  explicit Age(Millis age) {
    time = std::clamp(static_cast<double>(age.count()), 0.0, kSpanStarts.back() - 1);
    span = static_cast<std::size_t>(std::ranges::upper_bound(kSpanStarts, time) -
                                    kSpanStarts.begin()) -
           1;
    fraction = (time - kSpanStarts[span]) / (kSpanStarts[span + 1] - kSpanStarts[span]);
  }
};

// The weight that is left after this many milliseconds.
double weight_after(double time) { return std::exp2(-std::max(time, 0.0) / kHalfLifeInTime); }

// An old job passed through its early spans long ago, together with jobs whose ends have faded
// since, or were never seen. So it counts for less in those, or long jobs would seem too common.
void count_job(LifeTable& table, Age age, bool has_ended) {
  table.reached.resize(LifeTable::kSpans);
  table.ended.resize(LifeTable::kSpans);
  for (std::size_t span = 0; span < age.span; ++span) {
    table.reached[span] += std::llround(kOneJob * weight_after(age.time - kSpanStarts[span + 1]));
  }
  table.reached[age.span] += has_ended ? kOneJob : std::llround(age.fraction * kOneJob);
  if (has_ended) table.ended[age.span] += kOneJob;
}

void fade_table(LifeTable& table, double half_life, Millis now) {
  const double kept =
      std::exp2(-1 / half_life) * weight_after(static_cast<double>((now - table.updated).count()));
  for (std::vector<std::int64_t>* counts : {&table.reached, &table.ended}) {
    for (std::int64_t& count : *counts) {
      count = static_cast<std::int64_t>(static_cast<double>(count) * kept);
    }
  }
}

// The chance that a job which reaches the span ends within it. `expected` counts as `weight` jobs.
double hazard_in(const LifeTable& table, std::size_t span, double expected, double weight) {
  if (table.reached.empty()) return expected;
  return ((static_cast<double>(table.ended[span]) / kOneJob) + (weight * expected)) /
         ((static_cast<double>(table.reached[span]) / kOneJob) + weight);
}

// With no evidence, few jobs end in their first ten minutes, and half end within an hour.
double hazard_without_history(std::size_t span) {
  return kSpanStarts[span] < 600'000 ? 0.01 : 0.15;
}

}  // namespace

void learn_run_time(ForecastHistory& history, const JobGroup& group, Millis run_time, bool finished,
                    Millis now) {
  auto& tables = history.run_times;
  if (tables.size() >= kMaxGroups && !tables.contains(group)) {
    tables.erase(
        std::ranges::min_element(tables, {}, [](const auto& one) { return one.second.updated; }));
  }
  for (const auto& [table, half_life] :
       {std::pair(&tables[group], kHalfLifeOfAGroup), {&history.all_run_times, kHalfLifeOfAll}}) {
    fade_table(*table, half_life, now);
    count_job(*table, Age(run_time), finished);
    table->updated = now;
  }
  history.jobs_ended += finished ? 1 : 0;
}

void RunTimeSampler::count_running(const JobGroup& group, Millis age) {
  count_job(tables_[group], Age(age), false);
  count_job(all_, Age(age), false);
}

RunTimeSampler::Distribution& RunTimeSampler::distribution_of(const JobGroup& group) {
  const auto [entry, is_new] = distributions_.try_emplace(group);
  Distribution& distribution = entry->second;
  if (!is_new) return distribution;
  const LifeTable& own = tables_[group];
  distribution.surviving.front() = 1;
  for (std::size_t span = 0; span < LifeTable::kSpans; ++span) {
    const double of_all = hazard_in(all_, span, hazard_without_history(span), 1);
    distribution.surviving[span + 1] =
        distribution.surviving[span] * (1 - hazard_in(own, span, of_all, kWeightOfAll));
  }
  // The first draw is the median.
  distribution.last_draw = 0.5 - kGoldenRatio;
  return distribution;
}

Millis RunTimeSampler::draw(const JobGroup& group, Millis age) {
  Distribution& distribution = distribution_of(group);
  const auto& surviving = distribution.surviving;
  distribution.last_draw = std::fmod(distribution.last_draw + kGoldenRatio, 1.0);
  const Age now(age);
  // The job ends when this fraction of all jobs is left.
  const double left = distribution.last_draw *
                      std::lerp(surviving[now.span], surviving[now.span + 1], now.fraction);
  std::size_t span = now.span;
  while (span + 1 < LifeTable::kSpans && surviving[span + 1] > left) ++span;
  const double ending = surviving[span] - surviving[span + 1];
  const double fraction = ending > 0 ? std::min((surviving[span] - left) / ending, 1.0) : 1;
  return std::max(
      Millis(std::llround(std::lerp(kSpanStarts[span], kSpanStarts[span + 1], fraction))),
      age + Millis(1000));
}

}  // namespace kerf
