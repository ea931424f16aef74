#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"
#include "model/pod.h"

namespace kerf {

// Returns the order in which pods arrive in one run, as positions in `pods`. Each pod arrives once,
// in shuffled order if `shuffle` is set.
//
// With a `demand`, more pods follow, drawn uniformly from the list, and arrivals stop with the pod
// that brings the total GPU request up to `demand`.
// REQUIRES: with a `demand`, some pod requests a GPU.
std::vector<std::uint32_t> plan_arrivals(std::span<const Pod> pods, bool shuffle,
                                         std::optional<MilliGpu> demand, std::uint64_t seed);

// Returns the order that breaks ties between nodes in one run, as positions in the node list.
std::vector<std::uint32_t> plan_node_order(std::size_t nodes, bool shuffle, std::uint64_t seed);

}  // namespace kerf
