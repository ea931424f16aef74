#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/cache/scheduler_cache.h"
#include "scheduler/framework/plan.h"
#include "scheduler/queue/scheduling_queue.h"

namespace kerf {

// Room that is kept for a waiting job.
struct Nomination {
  enum class Kind : std::uint8_t {
    kBackfill,    // It is first in line, and waits for `plan.victims` to end.
    kPreemption,  // They are being evicted for it, or it waits only for a kubelet.
    kRetry,       // Its bind failed, and the rest of its gang has started.
  };

  Kind kind = Kind::kBackfill;
  QueueId queue;
  std::int32_t priority = 0;
  Plan plan;
  // Set on a nomination whose room is free, while a kubelet would not admit one of its pods.
  std::optional<Millis> awaits_kubelet_since;

  PodId first() const { return plan.assignments.front().second.pod; }
};

// Keeps each Earmark booked, whole or not at all.
class Nominator {
 public:
  using Handle = std::shared_ptr<const Nomination>;

  Nominator(SchedulerCache& cache, SchedulingQueue& queue) : cache_(&cache), queue_(&queue) {}

  // REQUIRES: none of its pods has one.
  void put(Nomination nomination);
  // That of this pod and of its fellows. Returns it, or null if there is none.
  Handle clear(PodId pod);
  // Clears the nomination of this pod's gang and requeues its members.
  void clear_and_requeue(PodId pod);

  bool empty() const { return by_pod_.empty(); }
  Handle of(PodId pod) const;
  const Handle& backfill() const { return backfill_; }
  std::vector<Handle> preemptions_below(QueueId queue, std::int32_t priority) const;
  // One pod of each earmark that waits for `victim` to leave.
  std::vector<PodId> waiting_for(PodId victim) const;

  // Of its victims that are still there.
  std::optional<DisruptionCost> remaining_disruption(const Nomination& nomination) const;

  // Takes it off the ledger until the transaction ends.
  static void unbook(const Nomination& nomination, Transaction& transaction);

 private:
  SchedulerCache* cache_;
  SchedulingQueue* queue_;
  absl::flat_hash_map<PodId, Handle> by_pod_;
  Handle backfill_;
  std::set<std::tuple<QueueId, std::int32_t, PodId>> preemptions_;
  std::set<std::pair<PodId, PodId>> by_victim_;
};

}  // namespace kerf
