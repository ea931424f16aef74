#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"

namespace kerf {

inline constexpr std::size_t kMaxTopologyLevels = 16;

// Describes a tree of domains by node labels. It stands for Kerf's, Kueue's or KAI's Topology, or
// for Koordinator's ClusterNetworkTopology.
struct TopologySpec {
  struct Level {
    std::vector<std::string> labels;  // The first of these that a node has gives its domain.
    std::string alias;                // Another name by which a gang may ask for the level.

    bool operator==(const Level&) const = default;
  };

  std::string name;  // "NAME@DIGIT". The digit tells the systems apart, and the lowest comes first.
  std::vector<Level> levels;  // The widest comes first.
  std::string problem;        // A sentence for the operator. If set, there are no levels.

  bool operator==(const TopologySpec&) const = default;
};

// One domain of a tree in Volcano's terms.
struct HyperNode {
  std::string name;
  int tier = 0;  // A lower tier is narrower.
  std::string tier_name;
  std::vector<std::string> children;  // The names of other HyperNodes.
  // A node is a member if any of these three matches it.
  std::vector<std::string> nodes;
  std::vector<std::string> node_patterns;
  std::vector<LabelSelector> node_selectors;
  std::string problem;  // A sentence for the operator. If set, there are no members.

  bool operator==(const HyperNode&) const = default;
};

// The name of the level whose domains are the HyperNodes of at most this tier, and the reverse. No
// label can have such a name.
std::string level_of_tier(int tier);
std::optional<int> tier_of_level(std::string_view level);

inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kCliqueLabel = "nvidia.com/gpu.clique";

// The labels by which each cloud or tool describes its network, the widest level first.
std::span<const std::vector<std::string_view>> well_known_networks();
// The labels that name a node's NVLink domain, the most exact first.
std::span<const std::string_view> well_known_nvlink_labels();

}  // namespace kerf
