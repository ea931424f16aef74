#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "scheduler/framework/options.h"
#include "scheduler/preemption/terminator.h"
#include "scheduler/preemption/victim_search.h"

namespace kerf {

// Preempts for a job that does not fit, like kube-scheduler's DefaultPreemption. It decides which
// pods may be victims: pods of the job's own queue with a lower priority, and pods with which other
// queues have borrowed from that queue's guarantee. find_victims() chooses among those pods.
class Preemptor {
 public:
  struct Dependencies : PlacementContext {
    const EngineOptions* options;
    const Millis* now;
    const SchedulerCache* cache;
    const ReservationIndex* reservations;
    const GangTracker* gangs;
    SchedulingQueue* queue;
    Nominator* nominator;
    const Terminator* terminator;
    std::vector<Action>* actions;
  };

  explicit Preemptor(Dependencies deps) : deps_(deps) {}

  // A quick test of whether to requeue the pod for preemption. It is never false where plan() would
  // succeed.
  bool might_help(const SchedulingQueue::WaitingPod& waiting_pod) const;
  // Whether the job's queue, or an ancestor of it, would stay within its guarantee with the job.
  bool is_within_guarantee(const Job& job) const;

  // Finds victims among `nodes`, and changes nothing. On failure, returns the name of the
  // disruption budget that prevents preemption, or "" if no budget is to blame.
  tl::expected<Plan, std::string> plan(const Job& job, std::span<const NodeId> nodes);
  // Evicts the plan's victims and nominates the job for their room.
  void preempt(const Job& job, Plan plan);

  // Marks the pod as terminating and emits an Evict action.
  void evict(PodId id, action::Evict::Cause cause, std::string for_whom);
  // Handles a failed eviction: the pod is exempt for a while, and its preemptors are requeued.
  void note_failed(PodId id);
  // Drops what is remembered of a victim that has left or is being deleted.
  void forget(PodId id);

  // Schedules a review, in which review_if_due() requeues the pods that might now preempt. Whether
  // a pod can preempt depends on nearly everything, so this is batched rather than done for each
  // event.
  void note_change();
  std::optional<Millis> review_at() const { return review_at_; }
  void review_if_due();

 private:
  // The guarantees that a job stays within if it uses only these GPU models. They decide which
  // other queues it may reclaim from. An empty list means any model.
  struct ReclaimScope {
    Quota::GuaranteeMask guarantees = 0;
    std::vector<std::string> model_names;
  };

  std::vector<ReclaimScope> reclaim_scopes_of(const Job& job) const;
  // The cost of evicting the booking for the job. Absent if it may not be a victim.
  std::optional<DisruptionCost> disruption_of(const Job& job, std::int32_t priority,
                                              Quota::GuaranteeMask guarantees, NodeId node,
                                              const Booking& booking);
  std::optional<Plan> cheapest(const Job& job, std::span<const NodeId> nodes,
                               std::span<const ReclaimScope> all,
                               const std::optional<DisruptionBudgets>& budgets);
  DisruptionBudgets budgets_left() const;

  Dependencies deps_;
  std::set<PodId> evicting_;
  std::map<PodId, Millis> exempt_until_;
  std::optional<Millis> review_at_;
  std::optional<Millis> reviewed_at_;
};

}  // namespace kerf
