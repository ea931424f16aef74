#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "model/pod.h"
#include "model/request.h"

namespace kerf {

// A workload without its order: for each request, the number of pods that make it, or a weight in
// proportion to that. Scoring policies use it to predict future pods.
using WorkloadMix = std::map<Request, std::int64_t>;

// What an engine has learned about its workload, in a form that a later engine can restore. See
// ScoringEpochs for the fields.
struct LearnedWorkload {
  WorkloadMix mix;
  std::optional<std::int64_t> pods_seen;
  MilliGpu placed_now;  // The GPU amount placed in the current scoring epoch.
  MilliGpu placed_recently;
  MilliGpu left_recently;

  bool operator==(const LearnedWorkload&) const = default;
};

WorkloadMix mix_of(std::span<const Pod> pods);

}  // namespace kerf
