#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "model/load.h"

namespace kerf {

// The sums behind the tiers, for the agent and the simulator alike.

struct TierRules {
  // How far the node may be filled with batch pods.
  int batch_cpu_percent = 60;
  int batch_memory_percent = 65;
  int evict_memory_percent = 85;

  bool operator==(const TierRules&) const = default;
};

// `others` is what the system and all but batch pods use.
Load batch_capacity(Load allocatable, Load others, const TierRules& rules);

// What a production pod that has been seen for long adds to the mid tier.
Load mid_capacity_of(Load request, Load peak);

// The CPU that all batch pods together may use just now.
MilliCpu batch_cpu_budget(Load allocatable, MilliCpu others, const TierRules& rules);

// Shares out `budget` equally, but with what one does not want going to the others.
std::vector<MilliCpu> divide_fairly(MilliCpu budget, std::span<const MilliCpu> wants);

struct Evictable {
  Tier tier = Tier::kBatch;
  std::int32_t priority = 0;
  Bytes memory;
};

// Positions in `pods`: as few as bring `used` back below the threshold, if it is above. Batch goes
// before mid, then the lower priority, then the larger.
std::vector<std::size_t> to_evict_for_memory(std::span<const Evictable> pods, Bytes used,
                                             Bytes total, const TierRules& rules);

}  // namespace kerf
