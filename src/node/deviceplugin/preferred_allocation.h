#pragma once

#include <cstddef>
#include <vector>

#include "node/inventory/resources.h"

namespace kerf {

// Both return `required` and as many of `free` as make `size`, or all of them if they are too few.

// The best-connected set.
PluginDevices choose_by_topology(const std::vector<Device>& gpus, const PluginDevices& free,
                                 PluginDevices required, std::size_t size);

// Replicas of different GPUs where it can, from the emptiest; if `pack`, from the fullest GPU.
PluginDevices choose_replicas(const PluginDevices& free, PluginDevices required, std::size_t size,
                              bool pack);

}  // namespace kerf
