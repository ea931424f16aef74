#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/node.h"
#include "model/pod.h"

namespace kerf {

// Generates synthetic clusters and workloads that resemble production ones. They have several
// generations of hardware, many pods that share a GPU, a few large pods, some that require a GPU
// model, and a few popular requests beside many rare ones. The seed varies all the proportions.

inline constexpr std::size_t kDefaultGeneratedNodes = 500;

// Returns "PREFIX-NUMBER". The number is padded with zeros, so that `count` such names sort in
// order.
std::string numbered(std::string_view prefix, std::size_t number, std::size_t count);

std::vector<Node> generate_nodes(std::size_t count, std::uint64_t seed);

// Generates pods that each fit some empty node. Without a `count`, pods are added until they
// request all the GPUs. REQUIRES: some node has a GPU.
std::vector<Pod> generate_pods(std::span<const Node> nodes, std::optional<std::size_t> count,
                               std::uint64_t seed);

}  // namespace kerf
