#pragma once

#include <set>
#include <vector>

#include "scheduler/preemption/eviction_notices.h"
#include "scheduler/preemption/terminator.h"
#include "scheduler/preemption/victim_eligibility.h"

namespace kerf {

// Issues the engine's evictions, whatever their cause, at once or when a pod's notice is due. It
// takes back those that have lost their purpose.
class EvictionDispatcher {
 public:
  struct Dependencies {
    const Millis* now;
    const Ledger* ledger;
    const SchedulerCache* cache;
    const GangTracker* gangs;
    Nominator* nominator;
    const Terminator* terminator;
    VictimEligibility* eligibility;
    EvictionNotices* notices;
    std::vector<Action>* actions;
  };

  explicit EvictionDispatcher(Dependencies deps) : deps_(deps) {}

  // Marks the pod as terminating and emits an Evict action.
  void evict(action::Evict eviction) const;
  // Withdraws the notices of preemptions that have lost their purpose, and ends those whose victims
  // have all saved a checkpoint since. Returns whether a job has to plan again as a result.
  bool review_notices() const;
  // Call the first when a job has taken the room of a preemptor, and the second after that job's
  // attempt. It withdraws the preemptor's notices at once, so that the job gives its own before the
  // preemptor plans again. Otherwise each would take the other's warned victims in turn, for ever.
  void note_displaced() { has_displaced_ = true; }
  void withdraw_notices_of_displaced();
  // One pod of each job whose victims' notices are due.
  std::set<PodId> preemptors_due() const;
  // Whether a disruption budget would now refuse the eviction of one of the warned victims.
  bool breaks_a_budget(const Nomination& nomination) const;
  // Evicts the pods whose notices are due, as far as the disruption budgets allow.
  void evict_after_notice() const;
  // Handles a failed eviction: the pod is exempt for a while, and its preemptors are requeued.
  void note_failed(PodId id) const;
  // Has the evictions that a disruption budget put off tried again soon.
  void retry_postponed() const;

  // Takes back the evictions for a nomination that has just been cleared, if this step has not
  // returned them yet and no other job waits for them.
  void withdraw_evictions(const Nomination& cleared) const;

  // Whether the preemption of this pod, which has not been carried out yet, still has a purpose.
  bool needs_eviction_of(PodId victim) const;

 private:
  bool is_of_a_broken_gang(PodId victim) const;
  bool withdraw_unneeded(std::vector<EvictionNotices::Notice>& notices) const;

  Dependencies deps_;
  bool has_displaced_ = false;
};

}  // namespace kerf
