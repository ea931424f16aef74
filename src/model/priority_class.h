#pragma once

#include <cstdint>
#include <string>

namespace kerf {

// The priority of the PriorityClass system-cluster-critical. No user's class is as high.
inline constexpr std::int32_t kCriticalPriority = 2'000'000'000;

// A Kubernetes PriorityClass. It gives PodGroups and submitted manifests their priority.
struct PriorityClass {
  std::string name;
  std::int32_t value = 0;
  bool preempts = true;
  bool is_default = false;

  bool operator==(const PriorityClass&) const = default;
};

}  // namespace kerf
