#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/units.h"
#include "model/pod.h"

namespace kerf {

// The pods in their order of arrival, as positions in `pods`: the list once, shuffled if asked.
// With a `demand`, pods drawn uniformly from the list follow, and arrivals stop with the pod that
// brings the GPU asked for up to it. REQUIRES: with a `demand`, some pod asks for a GPU.
std::vector<std::uint32_t> plan_arrivals(std::span<const Pod> pods, bool shuffle,
                                         std::optional<MilliGpu> demand, std::uint64_t seed);

// The nodes in their tie-breaking order, as positions in their list.
std::vector<std::uint32_t> plan_node_order(std::size_t nodes, bool shuffle, std::uint64_t seed);

}  // namespace kerf
