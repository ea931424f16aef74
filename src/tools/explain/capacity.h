#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tools/snapshot/dry_run.h"

namespace kerf {

// The capacity questions of `kerf what-if`. Both turn preemption off and change the dry run, so
// afterwards it can be used only for another of these questions.

struct RoomForMore {
  static constexpr std::size_t kMaxCounted = 100'000;

  std::size_t pods = 0;
  std::string why_no_more;  // Why the next pod would wait. Empty if the count stopped at the limit.
};

// Counts how many more copies of `pod` could start.
RoomForMore how_many_fit(DryRun& dry_run, const Pod& pod);

struct NodesNeeded {
  static constexpr std::size_t kMaxCounted = 20'000;

  std::size_t nodes = 0;  // With one node fewer, fewer pods would start.
  std::size_t waiting_pods = 0;
  std::size_t started_pods = 0;  // The most that any number of such nodes would start.
};

// Finds the fewest new nodes like `model_node` that start as many of the waiting pods as possible.
NodesNeeded count_nodes_needed(DryRun& dry_run, const Node& model_node);

}  // namespace kerf
