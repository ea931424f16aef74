#include "sim/run/summary.h"

#include <algorithm>
#include <cmath>

namespace kerf {
namespace {

template <typename Figure>
std::optional<Spread> spread_of(std::span<const RunResult> runs, Figure figure) {
  std::vector<double> values;
  for (const RunResult& run : runs) {
    if (const std::optional<double> value = figure(run)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  Spread spread;
  for (const double value : values) spread.mean += value / count;
  double squares = 0;
  for (const double value : values) squares += (value - spread.mean) * (value - spread.mean);
  if (count > 1) spread.deviation = std::sqrt(squares / (count - 1));
  return spread;
}

template <typename Pick>
CurvePoint mean_sample(std::span<const RunResult> runs, Pick pick) {
  const auto count = static_cast<double>(runs.size());
  CurvePoint mean;
  for (const RunResult& run : runs) {
    const CurvePoint sample = pick(run);
    mean.load += sample.load / count;
    mean.allocated += sample.allocated / count;
    for (std::size_t i = 0; i < kCauses; ++i) mean.fragmented[i] += sample.fragmented[i] / count;
  }
  return mean;
}

std::optional<double> refused_percent(std::span<const RunResult> runs, std::size_t size) {
  Demand arrived;
  Demand refused;
  for (const RunResult& run : runs) {
    arrived += run.end.arrived_by_size[size];
    refused += run.end.refused_by_size[size];
  }
  if (arrived.pods == 0) return std::nullopt;
  const auto amount = [&arrived](const Demand& demand) {
    return static_cast<double>(arrived.gpu == MilliGpu() ? demand.pods : demand.gpu.count());
  };
  return 100 * amount(refused) / amount(arrived);
}

Summary summary_of(std::span<const RunResult> runs) {
  Summary summary{.runs = runs};
  summary.allocated_at_full_load = spread_of(runs, [](const RunResult& run) {
    return run.at_full_load ? std::optional(run.at_full_load->sample.allocated) : std::nullopt;
  });
  summary.allocated_at_end = spread_of(runs, [](const RunResult& run) {
                               return run.end.sample.allocated;
                             }).value_or(Spread());
  summary.first_refusal_load =
      spread_of(runs, [](const RunResult& run) { return run.first_refusal_load; });
  summary.end = mean_sample(runs, [](const RunResult& run) { return run.end.sample; });
  // Seeds change the order of arrivals and never the load reached, so their curves line up.
  for (std::size_t i = 0; i < runs.front().curve.size(); ++i) {
    summary.curve.push_back(
        mean_sample(runs, [i](const RunResult& run) { return run.curve.at(i); }));
  }
  for (std::size_t size = 0; size < kPodSizes; ++size) {
    summary.refused_by_size[size] = refused_percent(runs, size);
  }
  return summary;
}

}  // namespace

std::vector<Summary> summarise(std::span<const RunResult> runs) {
  std::vector<Summary> summaries;
  while (!runs.empty()) {
    const auto next = std::ranges::find_if(runs, [&first = runs.front()](const RunResult& run) {
      return run.workload != first.workload || run.policy != first.policy;
    });
    summaries.push_back(summary_of({runs.begin(), next}));
    runs = {next, runs.end()};
  }
  return summaries;
}

}  // namespace kerf
