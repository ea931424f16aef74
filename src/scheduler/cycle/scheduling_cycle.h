#pragma once

#include <set>
#include <vector>

#include "scheduler/backfill/backfill.h"
#include "scheduler/cache/claim_tracker.h"
#include "scheduler/preemption/preemptor.h"
#include "scheduler/scoring/scoring_epochs.h"

namespace kerf {

// What happens in a job's turn: it starts, or has pods evicted for it, or waits for a kubelet to
// advertise its room, or just waits.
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
    ScoringEpochs* epochs;
    Backfill* backfill;
    Preemptor* preemptor;
    std::vector<Action>* actions;
  };

  explicit SchedulingCycle(Dependencies deps) : deps_(deps) {}

  void schedule_one(PodId id);

 private:
  using Handles = std::vector<Nominator::Handle>;

  struct Attempt {
    tl::expected<Assignments, Refusal> assignments;
    Handles own;
    Handles outranked;  // Earmarks of others that give way to it.
    bool is_behind_another = false;
  };

  Attempt attempt(const SchedulingUnit& unit);
  Handles own_nominations(const SchedulingUnit& unit) const;
  Handles outranked_by(const Job& job) const;
  void displace(const Handles& nominations, const std::set<NodeId>& nodes);
  void assume(const SchedulingUnit& unit, const Attempt& attempt);
  // For a job that has seats, some of which a kubelet would not admit yet.
  void await_kubelet(const SchedulingUnit& unit, const Attempt& tried);
  // Keeps the room of `plan` for the job, in place of its own earmarks.
  void keep_for_kubelet(const SchedulingUnit& unit, const Attempt& tried, Plan plan);
  // These two return the nomination, if there is one now.
  Nominator::Handle preempt(const SchedulingUnit& unit, const Attempt& attempt, Refusal& why);
  Nominator::Handle preempt_elsewhere(const SchedulingUnit& unit, const Attempt& attempt,
                                      const Nomination& overdue);
  Nominator::Handle evict_and_nominate(const SchedulingUnit& unit, const Attempt& attempt,
                                       Plan plan);
  void make_way(const SchedulingUnit& unit, const Attempt& attempt, const Plan& plan);
  void give_up_devices(const SchedulingUnit& unit);
  void wait(const SchedulingUnit& unit, const Refusal& why, const Nominator::Handle& nomination);

  Dependencies deps_;
};

}  // namespace kerf
