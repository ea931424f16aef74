#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "scheduler/backfill/blocked_jobs.h"
#include "scheduler/framework/options.h"
#include "scheduler/gang/gang_admission.h"
#include "scheduler/gang/gang_placement.h"
#include "scheduler/queue/nominator.h"

namespace kerf {

// Keeps the first waiting job from starving, and lets the others fill the gap.
//
// One job at a time is the "head". The room that will be free for it soonest is earmarked: others
// may use all other room, and that room too if they have declared that they will be gone in time.
// The earmark moves only to room that is nearer to being free, so the head's wait is bounded.
//
// Likewise the first job of each queue is left the quota that it needs.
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
  };

  explicit Backfill(Dependencies deps) : deps_(deps) {}

  // After a turn in which the job found no room or no quota.
  void note_waiting(const SchedulingUnit& unit, bool wants_quota, bool is_within_guarantee);
  void forget(PodId id);
  void note_freed_nodes(const std::set<NodeId>& nodes);

  // Gives the head a turn if it is new.
  void elect_if_due();
  std::optional<Millis> election_at() const { return election_at_; }
  bool is_head(const SchedulingUnit& unit) const;

  // An earmark matters only when somebody else is about to take room, so only then does it have to
  // be up to date. Returns whether it has changed.
  bool bring_up_to_date();

  // Known if all that the head waits for have declared their run times, and are within them.
  std::optional<Millis> expected_start() const;
  bool ends_in_time(std::optional<Millis> run_time) const;

  // Null unless a job ahead of `unit` needs the queue's quota; or with none, the first job.
  const ReservedQuota* quota_reserved_in(QueueId queue, const SchedulingUnit* unit);

  // The queues whose first jobs have gone since the last call.
  std::set<QueueId> take_relieved() { return std::exchange(relieved_, {}); }
  // One pod of the job that is first in the queue, if it waits for quota.
  std::optional<PodId> first_wanting_quota(QueueId queue) const;

 private:
  using BlockedJob = BlockedJobs::BlockedJob;

  struct KnownAhead {
    PodId id;
    std::uint64_t edition = 0;
    ReservedQuota ahead;
  };

  bool could_get_quota(const Job& job) const;
  bool is_ripe(const BlockedJob& blocked) const;
  std::optional<DisruptionCost> wait_for(const Booking& booking) const;
  std::optional<Plan> plan_for(const Job& job, const Nominator::Handle& old);
  void depose();
  void excuse(PodId id);

  Dependencies deps_;
  BlockedJobs blocked_jobs_;
  std::map<PodId, Millis> excused_until_;  // No pod's end would make room for these.
  std::optional<Millis> election_at_;
  std::optional<PodId> head_;
  std::set<NodeId> freed_nodes_;  // Since the earmark was last brought up to date,
  Millis planned_at_;             // which was then.
  Millis looked_everywhere_at_;
  std::map<QueueId, KnownAhead> aheads_;
  std::set<QueueId> relieved_;
};

}  // namespace kerf
