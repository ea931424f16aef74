#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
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
// One blocked job at a time is the "first head". The room that will be free for it soonest is held
// by a Nomination of kind kBackfill, its reservation. Other jobs may use all other room, and may
// use the reserved room too if their declared run time ends before the head can start. The
// reservation moves only to room that is nearer to being free, so the first head's wait is bounded.
//
// A gang that needs most of a rack has to wait for that rack to drain, and draining racks one after
// another would leave the rest to fill up with long jobs. So a few such gangs are "further heads".
// They get reservations too, if it is known when those will be free, so that short jobs can fill
// the gaps. A single pod that fits nowhere else may take their room.
//
// Backfill also reserves quota: the jobs behind a queue's first blocked job must leave it the quota
// that it needs. Where queues share the limit of a parent, they must all leave room under that
// limit for whichever of their first blocked jobs has waited longest.
class Backfill {
 public:
  struct Dependencies : PlacementContext {
    const EngineOptions* options;
    const Millis* now;
    const SchedulerCache* cache;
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
  // Stops treating the pod as blocked. If it was a head, its reservation is cleared.
  void forget(PodId id);
  void note_freed_nodes(const std::set<NodeId>& nodes);

  // Chooses the heads if choose_heads_at() has come, and requeues a job that becomes one.
  void choose_heads_if_due();
  std::optional<Millis> choose_heads_at() const { return choose_heads_at_; }
  bool is_head(const SchedulingUnit& unit) const { return head_in(unit).has_value(); }
  bool has_further_heads() const { return heads_.size() > (first_head_ ? 1U : 0U); }
  bool is_first_head(const SchedulingUnit& unit) const;

  // Makes each head's reservation, or moves it to better room. The reservations matter only when
  // another job is about to take room, so only then do they have to be current. Returns whether one
  // has changed.
  bool update_reservations();

  // Finds the room that will be free for the job soonest, as if `ignored` were not there.
  std::optional<Plan> plan_for(const Job& job, const NodeSet& nodes,
                               std::span<const Nominator::Handle> ignored) const;

  // The reservation that has a booking for this pod. REQUIRES: there is one.
  Nominator::Handle reservation_with(PodId id) const { return deps_.nominator->of(id); }
  // How long a job that starts now may run in the reservation's room. Absent if that is not known.
  std::optional<Millis> time_left_in(const Nomination& reservation) const;
  bool ends_in_time(const Nomination& reservation, std::optional<Millis> run_time) const;
  // Whether this is the reservation of a further head.
  bool yields_to_single_pods(const Nomination& reservation) const;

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

  // How long a job for which no room can be reserved is left alone.
  static constexpr Millis kDeferral{60'000};

  struct CachedReservedQuota {
    PodId id;
    std::uint64_t generation = 0;
    ReservedQuota reserved;
  };

  struct Head {
    Nominator::Handle reservation;  // The Nominator may have cleared it since.
    std::set<NodeId> freed_nodes;   // Those freed since the reservation was last updated.
    Millis planned_at;
    Millis last_full_plan_at;
    Millis next_try_at;  // When a further head that got no reservation looks again.
  };

  bool could_get_quota(const Job& job) const;
  bool reserves_quota(const BlockedJob& first) const;
  ReservedQuota& reserved_for(const BlockedJob& first, CachedReservedQuota& cached) const;
  const ReservedQuota* quota_reserved_by_siblings(QueueId queue, const SchedulingUnit* unit);
  void note_new_first(QueueId queue);
  bool is_large(const Job& job) const;
  bool has_waited_long_enough(const BlockedJob& blocked) const;
  std::optional<PodId> head_in(const SchedulingUnit& unit) const;
  // Returns null unless the job is a head and has a reservation.
  Nominator::Handle reservation_of(std::optional<PodId> id) const;
  void choose_first_head();
  const BlockedJob* next_further_head();
  bool is_due_for_a_plan(PodId id) const;
  bool update_reservation(PodId id);
  std::optional<DisruptionCost> cost_of_waiting_for(const Booking& booking) const;
  NodeSet nodes_to_search(const Job& job, Head& head, const Nominator::Handle& old) const;
  std::optional<Plan> plan_for_head(PodId id, const Job& job, const Nominator::Handle& old);
  bool is_nearer(const Plan& plan, const Nomination& old) const;
  void clear_overlapping(const Plan& plan) const;
  Millis start_of_wait(const Pod& pod) const;
  void clear_head(PodId id);
  void defer(PodId id);

  Dependencies deps_;
  BlockedJobs blocked_jobs_;
  // Jobs that cannot be a head for now, because no pod's end would make room for them.
  std::map<PodId, Millis> deferred_until_;
  std::optional<Millis> choose_heads_at_;
  std::optional<Millis> started_at_;  // When the engine first scheduled.
  std::map<PodId, Head> heads_;
  std::optional<PodId> first_head_;  // It is among `heads_`.
  std::map<QueueId, CachedReservedQuota> reserved_quota_;
  // For each parent with a limit, the first jobs under it that may reserve quota there, the one
  // that has waited longest first. Absent after a change.
  std::optional<std::map<QueueId, std::vector<PodId>>> firsts_by_parent_;
  std::uint64_t firsts_generation_ = 0;                    // Quota::generation() of that map.
  std::map<QueueId, CachedReservedQuota> reserved_under_;  // By parent.
  std::set<QueueId> freed_quota_;
};

}  // namespace kerf
