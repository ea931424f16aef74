#pragma once

#include <cstddef>
#include <vector>

#include "node/inventory/resources.h"

namespace kerf {

// The policies behind GetPreferredAllocation. Each returns `required` and enough of `free` to make
// `size` devices, or all of `free` if it has too few.

// Picks the set of GPUs with the best links between them.
PluginDevices choose_by_topology(const std::vector<Device>& gpus, const PluginDevices& free,
                                 PluginDevices required, std::size_t size);

// Spreads the replicas over different GPUs, and starts with the GPU that has the most free. With
// `pack`, it takes them from the GPU that has the fewest free instead.
PluginDevices choose_replicas(const PluginDevices& free, PluginDevices required, std::size_t size,
                              bool pack);

}  // namespace kerf
