#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/node.h"
#include "model/pod.h"

namespace kerf {

// Made-up clusters and workloads with the traits of production ones: several generations of
// hardware, many pods that share a GPU, a few large ones, some that insist on a model, and a few
// popular requests beside many rare ones. The seed varies all the proportions.

inline constexpr std::size_t kDefaultGeneratedNodes = 500;

std::vector<Node> generate_nodes(std::size_t count, std::uint64_t seed);

// Each pod fits some empty node. Without a `count`, pods are made until they ask for every GPU.
// REQUIRES: some node has a GPU.
std::vector<Pod> generate_pods(std::span<const Node> nodes, std::optional<std::size_t> count,
                               std::uint64_t seed);

}  // namespace kerf
