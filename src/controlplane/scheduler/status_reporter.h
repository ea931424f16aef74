#pragma once

#include <cstdint>
#include <vector>

#include "controlplane/controllers/queue_status_controller.h"
#include "controlplane/scheduler/node_problem_log.h"
#include "controlplane/scheduler/pod_status_updater.h"

namespace kerf {

// Publishes the engine's StatusReport: the queue positions of pending pods, the status of each
// Queue, and the problems of nodes. It also paces the reports. Scheduling does not depend on them,
// so they are made at most once a second, and less often if they are large.
class StatusReporter {
 public:
  StatusReporter(const Api& clock, PodStatusUpdater& pod_statuses,
                 QueueStatusController& queue_statuses)
      : clock_(&clock), pod_statuses_(&pod_statuses), queue_statuses_(&queue_statuses) {}

  // Notes that the engine's state may differ from the last report.
  void note_change() { has_changes_ = true; }

  // Whether the caller should get a report from the engine and publish it.
  bool is_due() const;
  // Publishes all of the report but its queue positions, which are left to pump().
  void publish(StatusReport report);
  // Publishes some more of the queue positions. Returns whether any are left.
  bool pump();

  // Each returns what the last report said, for the metrics.
  const std::vector<QueueReport>& queues() const { return queues_; }
  std::size_t nodes_with_problems() const { return node_problems_.node_count(); }

 private:
  const Api* clock_;
  PodStatusUpdater* pod_statuses_;
  QueueStatusController* queue_statuses_;
  NodeProblemLog node_problems_;
  std::vector<std::string> topology_problems_;  // Those that have been logged.
  std::vector<QueueReport> queues_;
  std::vector<QueuePosition> positions_;  // Those left to publish. The next one is at the back.
  std::int64_t positions_written_ = 0;    // Of the last report.
  bool has_changes_ = false;
  Millis not_before_;
};

}  // namespace kerf
