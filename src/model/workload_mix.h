#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "model/pod.h"
#include "model/request.h"

namespace kerf {

// A workload without its order: how many pods make each request, or a weight in proportion.
using Mix = std::map<Request, std::int64_t>;

// All that an engine has learnt of its workload.
struct Lessons {
  Mix mix;
  std::optional<std::int64_t> pods_seen;
  MilliGpu placed_now;  // In the present epoch.
  MilliGpu placed_lately;
  MilliGpu left_lately;

  bool operator==(const Lessons&) const = default;
};

Mix mix_of(std::span<const Pod> pods);

}  // namespace kerf
