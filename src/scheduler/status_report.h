#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"
#include "model/queue.h"

namespace kerf {

struct QueuePosition {
  PodId pod;
  std::string queue;         // Empty if it has none.
  std::size_t position = 0;  // From 1, among the jobs of its queue that wait for room or quota.
  std::optional<Millis> expected_start;

  bool operator==(const QueuePosition&) const = default;
};

// Something about a node that its operator should mend. Kerf goes on meanwhile.
struct NodeProblem {
  std::string node;
  std::string message;  // Whole sentences.

  auto operator<=>(const NodeProblem&) const = default;
};

struct StatusReport {
  std::vector<QueueReport> queues;         // Each parent before its children.
  std::vector<QueuePosition> positions;    // By queue and position.
  std::vector<NodeProblem> node_problems;  // Sorted.
};

}  // namespace kerf
