#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "tools/explain/command_output.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Changes to a cluster, which are made in this order.
struct Scenario {
  std::string policy;  // Empty: the scheduler's.
  // Whether all pods are first placed anew, oldest first: with the changes, and without them.
  bool from_scratch = false;
  std::vector<Node> nodes;  // Each of these and of the next two replaces one of its name.
  std::vector<ClusterObject> objects;
  std::vector<std::string> drained_nodes;
  std::vector<Pod> pods;  // They come one at a time.

  // Questions about the cluster that results.
  std::optional<Pod> how_many_of;
  std::optional<Node> nodes_needed_like;
};

// What the scheduler would do, beside what it would do anyway.
Result<CommandOutput> what_if(const Snapshot& snapshot, const Scenario& scenario);

}  // namespace kerf
