#pragma once

#include <deque>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "model/pod.h"
#include "scheduler/quota/fair_order.h"

namespace kerf {

// Refers to a pod that the SchedulingQueue owns.
struct QueuedPod {
  PodId id;
  const Pod* pod = nullptr;
};

// The order of pods within one queue: higher priority first, then older, then by name.
struct QueueOrder {
  bool operator()(const QueuedPod& a, const QueuedPod& b) const {
    return std::tie(b.pod->priority, a.pod->created, a.pod->name, a.id) <
           std::tie(a.pod->priority, b.pod->created, b.pod->name, b.id);
  }
};

using PodSet = std::set<QueuedPod, QueueOrder>;

// The pods that are ready for a scheduling attempt: kube-scheduler's activeQ. Urgent pods come
// first, and then the pods of whichever queue is first in FairOrder.
class ActiveQueue {
 public:
  explicit ActiveQueue(const FairOrder& order) : order_(&order) {}

  void insert(QueueId queue, QueuedPod queued);
  void insert_urgent(QueuedPod queued);
  void erase(QueueId queue, QueuedPod queued);
  bool empty() const { return size_ == 0; }

  // Removes and returns the first pod. REQUIRES: !empty().
  QueuedPod pop();

 private:
  struct QueuePods {
    PodSet pods;
    bool is_in_heap = false;
  };

  const FairOrder* order_;
  std::size_t size_ = 0;
  PodSet urgent_;
  std::deque<QueuePods> by_queue_;  // Indexed by QueueId.
  std::vector<QueueId> heap_;       // The queues in FairOrder. Some may have no pod left.
  std::optional<FairOrder::Version> heap_version_;
};

}  // namespace kerf
