#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "sim/run/run_result.h"

namespace kerf {

struct Spread {
  double mean = 0;
  double deviation = 0;  // The sample standard deviation, or 0 for one run.
};

// The runs of one workload under one policy, averaged over their seeds. Figures are percentages.
struct Summary {
  std::span<const RunResult> runs;

  std::optional<Spread> allocated_at_full_load;
  Spread allocated_at_end;
  std::optional<Spread> first_refusal_load;  // Over the runs that refused a pod.
  CurvePoint end;
  std::vector<CurvePoint> curve;
  // The percentage of each size class's GPU demand that was refused. For pods without GPUs it is
  // the percentage of pods. It is absent if no pod of that size arrived.
  std::array<std::optional<double>, kPodSizes> refused_by_size;

  std::size_t workload() const { return runs.front().workload; }
  const std::string& policy() const { return runs.front().policy; }
};

// Returns a Summary for each workload and policy. `runs` must be in the grid's order, and must
// outlive the result.
std::vector<Summary> summarise(std::span<const RunResult> runs);

}  // namespace kerf
