#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "scheduler/backfill/blocked_jobs.h"
#include "scheduler/framework/options.h"
#include "scheduler/gang/gang_admission.h"
#include "scheduler/gang/gang_placement.h"
#include "scheduler/preemption/victim_index.h"
#include "scheduler/queue/nominator.h"

namespace kerf {

// Keeps the first waiting job from starving, while other jobs fill the gap, as Slurm's backfill
// does.
//
// One blocked job at a time is the "head". The room that will be free for it soonest is held by a
// Nomination of kind kBackfill, the backfill reservation. Other jobs may use all other room, and
// may use the reserved room too if their declared run time ends before the head can start. The
// reservation moves only to room that is nearer to being free, so the head's wait is bounded.
//
// In the same way, the first blocked job of each queue has the quota that it needs reserved.
class Backfill {
 public:
  struct Dependencies : PlacementContext {
    const EngineOptions* options;
    const Millis* now;
    const FairOrder* order;
    const GangTracker* gangs;
    const GangAdmission* gang_admission;
    SchedulingQueue* queue;
    Nominator* nominator;
    VictimIndex* victim_index;
  };

  explicit Backfill(Dependencies deps) : deps_(deps) {}

  // Records a job whose scheduling cycle found no room or no quota.
  void note_waiting(const SchedulingUnit& unit, bool wants_quota, bool is_within_guarantee);
  // Stops treating the pod as blocked. If it was the head, its reservation is cleared.
  void forget(PodId id);
  void note_freed_nodes(const std::set<NodeId>& nodes);

  // Chooses the head if choose_head_at() has come, and requeues a job that becomes the head.
  void choose_head_if_due();
  std::optional<Millis> choose_head_at() const { return choose_head_at_; }
  bool is_head(const SchedulingUnit& unit) const;

  // Makes the head's reservation, or moves it to better room. The reservation matters only when
  // another job is about to take room, so only then does it have to be current. Returns whether it
  // changed.
  bool update_reservation();

  // When the head will be able to start. Known only if all pods that it waits for have declared a
  // run time and have not exceeded it.
  std::optional<Millis> expected_start() const;
  std::optional<Millis> time_until_start() const;
  // Whether a job that starts now with this run time would end by expected_start().
  bool ends_in_time(std::optional<Millis> run_time) const;

  // The quota that `unit` must leave for the first blocked job of `queue`, or null if there is
  // none. A null `unit` stands for any job behind that one.
  const ReservedQuota* quota_reserved_in(QueueId queue, const SchedulingUnit* unit);

  // The queues whose first blocked job has gone since the last call, which frees its reserved
  // quota.
  std::set<QueueId> take_freed_quota() { return std::exchange(freed_quota_, {}); }
  // For each queue whose first blocked job waits for quota, one pod of that job.
  std::vector<std::pair<QueueId, PodId>> firsts_wanting_quota() const;

 private:
  using BlockedJob = BlockedJobs::BlockedJob;

  struct CachedReservedQuota {
    PodId id;
    std::uint64_t generation = 0;
    ReservedQuota reserved;
  };

  bool could_get_quota(const Job& job) const;
  bool has_waited_long_enough(const BlockedJob& blocked) const;
  std::optional<DisruptionCost> cost_of_waiting_for(const Booking& booking) const;
  std::optional<Plan> plan_for(const Job& job, const Nominator::Handle& old);
  void clear_head();
  void defer(PodId id);

  Dependencies deps_;
  BlockedJobs blocked_jobs_;
  // Jobs that cannot be the head for now, because no pod's end would make room for them.
  std::map<PodId, Millis> deferred_until_;
  std::optional<Millis> choose_head_at_;
  std::optional<PodId> head_;
  // The nodes that were freed since the reservation was last updated.
  std::set<NodeId> freed_nodes_;
  Millis planned_at_;  // When the reservation was last updated.
  Millis last_full_plan_at_;
  std::map<QueueId, CachedReservedQuota> reserved_quota_;
  std::set<QueueId> freed_quota_;
};

}  // namespace kerf
