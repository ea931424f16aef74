#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "sim/run/run_result.h"

namespace kerf {

struct Spread {
  double mean = 0;
  double deviation = 0;  // Of a sample; 0 for one run.
};

// The runs of one workload under one policy, averaged over their seeds. Figures are percentages.
struct Summary {
  std::span<const RunResult> runs;

  std::optional<Spread> allocated_at_full_load;
  Spread allocated_at_end;
  std::optional<Spread> first_refusal_load;  // Over the runs that refused a pod.
  CurvePoint end;
  std::vector<CurvePoint> curve;
  // Of each size's GPU demand, or for pods with no GPU, of their number. Absent if none arrived.
  std::array<std::optional<double>, kPodSizes> refused_by_size;

  std::size_t workload() const { return runs.front().workload; }
  const std::string& policy() const { return runs.front().policy; }
};

// `runs` must outlive the result.
std::vector<Summary> summarise(std::span<const RunResult> runs);

}  // namespace kerf
