#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <tuple>

#include <absl/container/btree_map.h>
#include <absl/container/node_hash_map.h>

#include "scheduler/queue/queued_pod.h"
#include "scheduler/quota/queue_tree.h"

namespace kerf {

// Backfill's list of the jobs that found no room or no quota, grouped by queue and sorted like
// QueueOrder.
class BlockedJobs {
 public:
  struct BlockedJob {
    PodId id;  // One pod of the job.
    QueueId queue;
    Millis since;
    bool wants_quota = false;
    bool is_within_guarantee = false;
    // The sort key is copied, because the pod may be updated while it is in this list.
    std::int32_t priority = 0;
    Millis created;
    std::string name;
    bool is_large = false;  // It waits for room in one domain, and is large; see DomainPacker.
    bool is_at_own_limit = false;  // It wants quota that its own queue's limit denies it.

    bool precedes(const QueuedPod& queued) const {
      return std::tie(queued.pod->priority, created, name, id) <
             std::tie(priority, queued.pod->created, queued.pod->name, queued.id);
    }
  };

  // put() and erase() return whether the job is or was the first of its queue.
  bool put(BlockedJob blocked);
  bool erase(PodId id);

  // find() and first_of() return null if there is no such job.
  const BlockedJob* find(PodId id) const;
  const BlockedJob* first_of(QueueId queue) const;

  template <typename Visit>
  void for_each_first(Visit visit) const {
    for (const auto& [queue, jobs] : by_queue_) visit(**jobs.begin());
  }

  // Calls visit(job) for the large jobs of each queue in their order, until that returns false.
  template <typename Visit>
  void for_large_of_each_queue(Visit visit) const {
    for (const auto& [queue, jobs] : large_by_queue_) {
      for (const BlockedJob* job : jobs) {
        if (!visit(*job)) break;
      }
    }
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
  absl::btree_map<QueueId, std::set<const BlockedJob*, Earlier>> large_by_queue_;
};

}  // namespace kerf
