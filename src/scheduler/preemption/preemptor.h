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

// Evicts pods for a job that has the better right to their room: pods of its own queue with a lower
// priority, and what other queues have borrowed of its queue's guarantee.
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

  // A quick test, which is never false where plan() would succeed.
  bool might_help(const SchedulingQueue::WaitingPod& waiting_pod) const;
  bool is_within_guarantee(const Job& job) const;

  // A plan among `nodes`, on the ledger as it is. Without one, the disruption budget that is to
  // blame, if one is.
  tl::expected<Plan, std::string> plan(const Job& job, std::span<const NodeId> nodes);
  // Evicts the victims and keeps their room for the job.
  void preempt(const Job& job, Plan plan);

  void evict(PodId id, action::Evict::Cause cause, std::string for_whom);
  void note_failed(PodId id);
  void forget(PodId id);

  // Whether a pod could preempt depends on nearly everything. So waiting pods are not woken for it
  // by each event, but reviewed a little after any.
  void note_change();
  std::optional<Millis> review_at() const { return review_at_; }
  void review_if_due();

 private:
  // The guarantees that a job is within, if it takes only these models.
  struct Grounds {
    Quota::GuaranteeMask rights = 0;
    std::vector<std::string> model_names;
  };

  std::vector<Grounds> grounds_of(const Job& job) const;
  std::optional<DisruptionCost> disruption_of(const Job& job, std::int32_t priority,
                                              Quota::GuaranteeMask rights, NodeId node,
                                              const Booking& booking);
  std::optional<Plan> cheapest(const Job& job, std::span<const NodeId> nodes,
                               std::span<const Grounds> all,
                               const std::optional<DisruptionBudgets>& budgets);
  DisruptionBudgets budgets_left() const;

  Dependencies deps_;
  std::set<PodId> evicting_;
  std::map<PodId, Millis> spared_until_;
  std::optional<Millis> review_at_;
  std::optional<Millis> reviewed_at_;
};

}  // namespace kerf
