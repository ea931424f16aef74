#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"
#include "model/queue.h"

namespace kerf {

// Where a waiting pod stands in its queue.
struct QueuePosition {
  PodId pod;
  std::string queue;  // Empty if the pod has no queue.
  // Counts from 1, among the jobs of the queue that wait for room or quota.
  std::size_t position = 0;
  // Known only for a job that has a backfill reservation.
  std::optional<Millis> expected_start;

  bool operator==(const QueuePosition&) const = default;
};

// Something about a node that its operator should fix. Kerf keeps scheduling meanwhile.
struct NodeProblem {
  std::string node;
  std::string message;  // Complete sentences.

  auto operator<=>(const NodeProblem&) const = default;
};

// The state of queues, waiting pods and nodes, as shown to users. Returned by Engine::report().
struct StatusReport {
  std::vector<QueueReport> queues;             // Each parent comes before its children.
  std::vector<QueuePosition> positions;        // Sorted by queue, then by position.
  std::vector<NodeProblem> node_problems;      // Sorted by node.
  std::vector<std::string> topology_problems;  // Sentences about the topology objects, sorted.
};

}  // namespace kerf
