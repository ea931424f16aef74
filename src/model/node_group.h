#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/labels.h"
#include "model/node.h"

namespace kerf {

// Nodes that an autoscaler adds and removes as one group, at one price.
struct NodeGroup {
  static constexpr std::int64_t kNoLimit = std::numeric_limits<std::int32_t>::max();

  std::string name;
  Labels node_labels;  // A node that has all of these is in the group. Empty for an inferred group.
  std::int64_t min_nodes = 0;
  std::int64_t max_nodes = kNoLimit;
  std::optional<std::int64_t> price;  // Of one node for one hour, in thousandths.
  Millis boot_time{300'000};          // From asking for a node until it can run a pod.
  Millis timeout{900'000};            // When a node that has not come is given up.
  // If set, nodes that are asked for together come in racks of this many, each with its own value
  // of this label.
  std::string rack_label;
  std::int64_t nodes_per_rack = 0;
  std::optional<Node> node_template;  // What a node is like, until one has been seen.

  bool operator==(const NodeGroup&) const = default;
};

// Closes a node to all pods but the members of some gangs.
struct NodeHold {
  std::string name;                // The name of the node.
  std::vector<std::string> gangs;  // Empty while the node starts.

  bool operator==(const NodeHold&) const = default;
};

}  // namespace kerf
