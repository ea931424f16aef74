#pragma once

#include <deque>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "model/pod.h"
#include "scheduler/quota/fair_order.h"

namespace kerf {

struct QueuedPod {
  PodId id;
  const Pod* pod = nullptr;
};

// Within a queue: higher priority first, then older, then by name.
struct QueueOrder {
  bool operator()(const QueuedPod& a, const QueuedPod& b) const {
    return std::tie(b.pod->priority, a.pod->created, a.pod->name, a.id) <
           std::tie(a.pod->priority, b.pod->created, b.pod->name, b.id);
  }
};

using PodSet = std::set<QueuedPod, QueueOrder>;

// The pods that are due for a turn: the urgent ones, then those of the queue that is first in fair
// order.
class ActiveQueue {
 public:
  explicit ActiveQueue(const FairOrder& order) : order_(&order) {}

  void insert(QueueId queue, QueuedPod queued);
  void insert_urgent(QueuedPod queued);
  void erase(QueueId queue, QueuedPod queued);
  bool empty() const { return size_ == 0; }

  // Takes out the first. REQUIRES: !empty().
  QueuedPod pop();

 private:
  struct QueueLane {
    PodSet pods;
    bool is_in_heap = false;
  };

  const FairOrder* order_;
  std::size_t size_ = 0;
  PodSet urgent_;
  std::deque<QueueLane> lanes_;  // By QueueId.
  std::vector<QueueId> heap_;    // Some of these may have no pod left.
  std::optional<FairOrder::Version> heap_version_;
};

}  // namespace kerf
