#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "model/load.h"

namespace kerf {

// The arithmetic of colocation: how much the mid and batch tiers are offered, and when they have to
// give it back. The agent and the simulator both use it.

struct TierRules {
  // Batch pods may fill the node up to these percentages of its allocatable.
  int batch_cpu_percent = 60;
  int batch_memory_percent = 65;
  // Mid and batch pods are evicted when the node's memory use passes this percentage.
  int evict_memory_percent = 85;

  bool operator==(const TierRules&) const = default;
};

// The capacity of the batch tier. `others` is the use of the system and of all pods outside that
// tier.
Load batch_capacity(Load allocatable, Load others, const TierRules& rules);

// What one production pod adds to the mid tier, once it has been measured for long enough.
Load mid_capacity_of(Load request, Load peak);

// The CPU that all batch pods together may use just now.
MilliCpu batch_cpu_budget(Load allocatable, MilliCpu others, const TierRules& rules);

// Divides `budget` equally, giving what one does not want to the others (max-min fairness).
std::vector<MilliCpu> divide_fairly(MilliCpu budget, std::span<const MilliCpu> wants);

struct Evictable {
  Tier tier = Tier::kBatch;
  std::int32_t priority = 0;
  Bytes memory;
};

// The positions in `pods` of the pods to evict: as few as bring `used` back below the threshold, or
// none if it is not above. Batch pods go before mid pods, then lower priorities, then larger pods.
std::vector<std::size_t> to_evict_for_memory(std::span<const Evictable> pods, Bytes used,
                                             Bytes total, const TierRules& rules);

}  // namespace kerf
