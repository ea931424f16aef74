#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "tools/explain/command_output.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// The input of `kerf what-if`: changes to a cluster, which are made in the order of these members.
struct Scenario {
  std::string policy;  // Empty keeps the scheduler's scoring policy.
  // Whether all pods are first placed anew, oldest first. That is done in both of the runs that are
  // compared.
  bool from_scratch = false;
  // A node, object or pod replaces an existing one of the same name.
  std::vector<Node> nodes;
  std::vector<ClusterObject> objects;
  std::vector<std::string> drained_nodes;
  std::vector<Pod> pods;  // They are submitted one at a time.

  // Questions about the resulting cluster; see capacity.h.
  std::optional<Pod> how_many_of;
  std::optional<Node> nodes_needed_like;
};

// Compares what the scheduler would do after the changes with what it would do without them.
Result<CommandOutput> what_if(const Snapshot& snapshot, const Scenario& scenario);

}  // namespace kerf
