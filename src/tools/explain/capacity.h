#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tools/explain/dry_run.h"

namespace kerf {

// Both questions are asked without preemption, and leave the trial fit only for each other.

struct RoomForMore {
  static constexpr std::size_t kMostCounted = 100'000;

  std::size_t pods = 0;
  std::string why_no_more;  // Empty at kMostCounted.
};

RoomForMore how_many_fit(DryRun& dry_run, const Pod& pod);

struct NodesNeeded {
  static constexpr std::size_t kMostCounted = 20'000;

  std::size_t nodes = 0;  // With one less, fewer pods would start.
  std::size_t waiting_pods = 0;
  std::size_t started_pods = 0;  // No number of such nodes would start more.
};

NodesNeeded count_nodes_needed(DryRun& dry_run, const Node& model_node);

// An empty node of the same kind, named "new-NAME-NUMBER".
Node another_like(const Node& node, std::size_t number);
// The slices that such a `copy` would have, by those of `node` among `objects`.
std::vector<ClusterObject> slices_for(const Node& copy, const Node& node,
                                      std::span<const ClusterObject> objects);

}  // namespace kerf
