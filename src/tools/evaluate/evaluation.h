#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/request.h"
#include "sim/run/replay.h"
#include "tools/explain/command_output.h"

namespace kerf {

// What the operator tells `kerf evaluate`, beyond the cluster or the history.
struct Assumptions {
  std::optional<double> price;  // Of one GPU for one hour.
  // How many of a hundred one-GPU jobs would do with half a GPU, and run as fast on it.
  std::size_t half_gpu_percent = 0;
};

// Kerf's features are added to the baseline one at a time, in this order. Each is credited with
// what it gains over the step before.
inline constexpr std::array<const char*, 3> kGains = {"order", "packing", "sharing"};
using GpusWon = std::array<MilliGpu, kGains.size()>;

// Gives half a GPU to that part of the one-GPU requests which the assumptions name, evenly spread.
class HalfGpuChooser {
 public:
  explicit HalfGpuChooser(const Assumptions& assumptions)
      : percent_(assumptions.half_gpu_percent) {}

  // Returns whether it has changed the request.
  bool apply(Request& request);

 private:
  std::size_t percent_;
  std::size_t seen_ = 0;
};

// The history with Kerf's features up to and including kGains[last].
Replay with_features(Replay replay, std::size_t last, const Assumptions& assumptions);

// Starts the report with the GPUs won and their worth, as sentences and as figures.
CommandOutput report_of_gains(const GpusWon& won, MilliGpu capacity,
                              const Assumptions& assumptions);

// Ends the report with the assumptions: `own`, and those that hold for every evaluation.
void add_assumptions(std::vector<std::string> own, const Assumptions& assumptions,
                     CommandOutput& output);

}  // namespace kerf
