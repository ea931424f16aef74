#pragma once

#include <deque>
#include <optional>
#include <utility>

#include <absl/container/btree_set.h>

#include "scheduler/queue/queued_pod.h"
#include "scheduler/quota/fair_order.h"

namespace kerf {

// The pods that are ready for a scheduling attempt: kube-scheduler's activeQ. Urgent pods come
// first, and then the pods of whichever queue is first in FairOrder.
class ActiveQueue {
 public:
  explicit ActiveQueue(const FairOrder& order) : order_(&order) {}

  void insert(QueueId queue, QueuedPod queued);
  void insert_urgent(QueuedPod queued);
  void erase(QueueId queue, QueuedPod queued);
  bool empty() const { return size_ == 0; }

  // Removes and returns the first pod. REQUIRES: !empty(), and the quota is up to date.
  QueuedPod pop();

 private:
  // One queue of the tree. A queue is listed in its parent while it or a descendant may have pods.
  struct Branch {
    QueuedPods pods;
    absl::btree_set<std::pair<FairOrder::Key, QueueId>> children;
    std::optional<FairOrder::Key> listed_with;
  };

  Branch& branch(QueueId queue);
  QueueId parent_of(QueueId queue) const;
  void list(QueueId queue);
  void unlist(QueueId queue);
  void follow_fair_order();

  const FairOrder* order_;
  std::size_t size_ = 0;
  QueuedPods urgent_;
  std::deque<Branch> branches_;  // Indexed by QueueId.
  // The queues that have gained pods while they were not listed.
  absl::btree_set<QueueId> to_list_;
  std::optional<FairOrder::Version> order_version_;
  ChangeLog<QueueId>::Version seen_ = 0;
};

}  // namespace kerf
