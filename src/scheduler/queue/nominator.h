#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/cache/scheduler_cache.h"
#include "scheduler/framework/plan.h"
#include "scheduler/queue/scheduling_queue.h"

namespace kerf {

// Room that is held for a waiting job, like kube-scheduler's nominated node, but down to the GPU
// and for all pods of a gang.
struct Nomination {
  enum class Kind : std::uint8_t {
    kBackfill,  // The job is a head of Backfill, and waits for `plan.victims` to end by themselves.
    kPreemption,  // `plan.victims` are being evicted for the job, or it waits only for a kubelet.
    kRetry,       // The pod's bind failed, while the rest of its gang was bound.
    kAbsentMembers,  // The room is for members of a gang that do not exist yet; see GangRooms.
  };

  Kind kind = Kind::kBackfill;
  QueueId queue;
  std::int32_t priority = 0;
  Plan plan;
  // Set while the room is free, but a kubelet would not yet admit one of the job's pods.
  std::optional<Millis> awaits_kubelet_since;
  // Set if this backfill reservation is the room for a Reservation that begins at this time.
  std::optional<Millis> begins;

  // The first of its pods that exists, or else its first absent member.
  PodId first() const;
};

// Owns the nominations, as kube-scheduler's nominator does, and keeps each of them booked in the
// ledger, whole or not at all.
class Nominator {
 public:
  using Handle = std::shared_ptr<const Nomination>;

  Nominator(SchedulerCache& cache, SchedulingQueue& queue) : cache_(&cache), queue_(&queue) {}

  // Adds and books a nomination. REQUIRES: none of its pods is nominated already.
  void put(Nomination nomination);
  // Clears the nomination of this pod's whole job. Returns it, or null if there was none.
  Handle clear(PodId pod);
  // Clears the nomination of this pod's gang and requeues its members.
  void clear_and_requeue(PodId pod);
  // The gangs whose room for absent members clear_and_requeue() has cleared since the last call.
  std::set<std::string> take_displaced_gangs() { return std::exchange(displaced_gangs_, {}); }

  bool empty() const { return by_pod_.empty(); }
  // The nomination that includes this pod, or null.
  Handle of(PodId pod) const;
  // The nominations that include any of these pods or absent members, each once.
  std::vector<Handle> of(std::span<const QueuedPod> pods, std::span<const PodId> absent) const;
  // Whether one of the pods has a nomination other than a backfill reservation.
  bool is_any_nominated(std::span<const QueuedPod> pods) const;
  // The backfill reservations. There are only a few.
  const std::vector<Handle>& backfills() const { return backfills_; }
  // The nominations of kind kPreemption or kAbsentMembers in this queue whose priority is below
  // `priority`.
  std::vector<Handle> preemptions_below(QueueId queue, std::int32_t priority) const;
  std::vector<Handle> preemptions() const;  // Those of kind kPreemption.
  // One pod of each preemptor job that waits for `victim` to leave.
  std::vector<PodId> waiting_for(PodId victim) const;

  // The summed cost of the victims that have not left yet. Absent once all have left.
  std::optional<DisruptionCost> remaining_disruption(const Nomination& nomination) const;
  // When the job of a backfill reservation will be able to start. Known only if all pods that it
  // waits for have declared a run time and have not exceeded it.
  std::optional<Millis> expected_start(const Nomination& reservation, Millis now) const;

  // Takes the nomination's bookings off the ledger until the transaction ends.
  static void unbook(const Nomination& nomination, Transaction& transaction);
  static void unbook_all(std::span<const Handle> nominations, Transaction& transaction);

 private:
  SchedulerCache* cache_;
  SchedulingQueue* queue_;
  absl::flat_hash_map<PodId, Handle> by_pod_;
  std::vector<Handle> backfills_;
  std::set<std::tuple<QueueId, std::int32_t, PodId>> preemptions_;
  std::set<std::pair<PodId, PodId>> by_victim_;
  std::set<std::string> displaced_gangs_;
};

}  // namespace kerf
