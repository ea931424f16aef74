#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "model/pod.h"
#include "model/request.h"

namespace kerf {

// A workload without its order: how many pods make each request, or a weight in proportion.
using WorkloadMix = std::map<Request, std::int64_t>;

// All that an engine has learnt of its workload.
struct LearnedWorkload {
  WorkloadMix mix;
  std::optional<std::int64_t> pods_seen;
  MilliGpu placed_now;  // In the present epoch.
  MilliGpu placed_recently;
  MilliGpu left_recently;

  bool operator==(const LearnedWorkload&) const = default;
};

WorkloadMix mix_of(std::span<const Pod> pods);

}  // namespace kerf
