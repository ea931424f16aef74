#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <tuple>

#include <absl/container/btree_map.h>
#include <absl/container/node_hash_map.h>

#include "scheduler/queue/active_queue.h"

namespace kerf {

// The jobs that wait for room or quota which other jobs keep taking, by queue and in turn.
class BlockedJobs {
 public:
  struct BlockedJob {
    PodId id;  // One of its pods.
    QueueId queue;
    Millis since;
    bool wants_quota = false;
    bool is_within_guarantee = false;
    // Copies of what orders it, as the pod may change.
    std::int32_t priority = 0;
    Millis created;
    std::string name;

    bool precedes(const QueuedPod& queued) const {
      return std::tie(queued.pod->priority, created, name, id) <
             std::tie(priority, queued.pod->created, queued.pod->name, queued.id);
    }
  };

  // Both return whether it is or was the first of its queue.
  bool put(BlockedJob blocked);
  bool erase(PodId id);

  // Null if there is none.
  const BlockedJob* find(PodId id) const;
  const BlockedJob* first_of(QueueId queue) const;

  template <typename Visit>
  void for_each_first(Visit visit) const {
    for (const auto& [queue, line] : by_queue_) visit(**line.begin());
  }

 private:
  struct Earlier {
    bool operator()(const BlockedJob* a, const BlockedJob* b) const {
      return std::tie(b->priority, a->created, a->name, a->id) <
             std::tie(a->priority, b->created, b->name, b->id);
    }
  };

  absl::node_hash_map<PodId, BlockedJob> all_;
  absl::btree_map<QueueId, std::set<const BlockedJob*, Earlier>> by_queue_;
};

}  // namespace kerf
