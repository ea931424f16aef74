#pragma once

#include <set>
#include <vector>

#include "scheduler/backfill/backfill.h"
#include "scheduler/cache/claim_tracker.h"
#include "scheduler/cycle/failure_hints.h"
#include "scheduler/gang/gang_rooms.h"
#include "scheduler/preemption/preemptor.h"
#include "scheduler/scoring/scoring_epochs.h"

namespace kerf {

// Runs one scheduling cycle for a pod and its gang, like kube-scheduler's scheduleOne:
//
//   1. GangAdmission says which pods are scheduled together.
//   2. find_assignments() filters and scores nodes for them.
//   3. If all fit, they are assumed and get Bind actions, unless a kubelet lags (kubelet_wait.h).
//   4. Otherwise the Preemptor looks for victims, as in PostFilter, and the job is nominated.
//   5. Pods that were not assumed are marked unschedulable, with queueing hints.
class SchedulingCycle {
 public:
  struct Dependencies : PlacementContext {
    const EngineOptions* options;
    const Millis* now;
    const ClaimTracker* claim_tracker;
    const GangAdmission* gang_admission;
    SchedulerCache* cache;
    GangTracker* gangs;
    SchedulingQueue* queue;
    Nominator* nominator;
    GangRooms* gang_rooms;
    ScoringEpochs* epochs;
    Backfill* backfill;
    Preemptor* preemptor;
    EvictionDispatcher* evictions;
    std::vector<Action>* actions;
  };

  explicit SchedulingCycle(Dependencies deps) : deps_(deps) {}

  // If `budget` is not null, the search for victims stops once it is spent, and the pod is
  // deferred. If it is spent already, the attempt is a quick one: it only places a job that fits
  // easily, and defers any other. REQUIRES: the SchedulingQueue has just popped `id`.
  void schedule_one(PodId id, const WorkBudget* budget);

  // The cluster may change while victims have notice. This requeues each job whose victims are due
  // to be evicted, but whose plan would no longer start it. Returns whether there was any.
  bool requeue_stale_preemptors();
  // Call this at the end of each step. A pod that starts anywhere can break the required affinity
  // of a job that preempted earlier in the step. That job's evictions are then taken back.
  void withdraw_overtaken_preemptions();

 private:
  using Handles = std::vector<Nominator::Handle>;

  // The result of looking for nodes for a job, before anything is booked.
  struct Attempt {
    tl::expected<Assignments, Refusal> assignments;
    // The nominations that the job's own pods have.
    Handles own;
    Handles outranked;  // The nominations of other jobs whose room this job may take.
    // Whether quota was reserved for an earlier job of the same queue.
    bool has_quota_reserved_ahead = false;
    bool lacks_room_for_largest = false;  // See FailedAttempt.
  };

  // How a job that did not fit is left waiting.
  struct Outcome {
    Refusal why;
    Nominator::Handle nomination;  // Null if preemption does not help.
    bool is_unfinished = false;
    bool lacks_room_for_largest = false;
  };

  Attempt attempt(const SchedulingUnit& unit);
  bool still_works(const Nomination& nomination) const;
  Handles own_nominations(const SchedulingUnit& unit) const;
  Handles outranked_by(const Job& job) const;
  // Clears and requeues those of `nominations` that may lose their room or quota to a job on
  // `nodes`.
  void clear_outranked(const Handles& nominations, const std::set<NodeId>& nodes);
  void assume(const SchedulingUnit& unit, const Attempt& attempt);
  void bind(const SchedulingUnit& unit, const Assignments& assignments);
  // Handles a job that fits, but has a pod that its node's kubelet would not admit yet.
  void await_kubelet(const SchedulingUnit& unit, const Attempt& tried);
  // Nominates the job for the room of `plan`, replacing its own nominations.
  void nominate_for_kubelet(const SchedulingUnit& unit, const Attempt& tried, Plan plan);
  Outcome preempt(const SchedulingUnit& unit, Attempt& attempt, const WorkBudget* budget,
                  bool is_quick);
  // These two functions return the job's nomination, or null if preemption does not help.
  Nominator::Handle preempt_elsewhere(const SchedulingUnit& unit, const Attempt& attempt,
                                      const Nomination& overdue);
  Nominator::Handle evict_and_nominate(const SchedulingUnit& unit, const Attempt& attempt,
                                       Plan plan);
  void clear_conflicting_nominations(const SchedulingUnit& unit, const Attempt& attempt,
                                     const Plan& plan);
  // Emits a Deallocate action for each ResourceClaim that ties the job to a place where it cannot
  // run.
  void deallocate_claims(const SchedulingUnit& unit) const;
  FailedAttempt describe(const SchedulingUnit& unit, const Outcome& outcome) const;
  void wait(const SchedulingUnit& unit, Outcome outcome);
  // Lets the members of a gang start one by one once that is due, and says so in `why` until then.
  // Returns the time if it is still to come.
  std::optional<Millis> give_up_if_hopeless(const SchedulingUnit& unit, Refusal& why) const;

  Dependencies deps_;
  // The preemptions of this step by jobs with required pod affinity, in order.
  Handles new_preemptions_;
  std::size_t overtaken_ = 0;  // How many of them came before the last bind.
};

}  // namespace kerf
