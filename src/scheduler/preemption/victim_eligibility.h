#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "scheduler/cache/reservation_index.h"
#include "scheduler/framework/options.h"
#include "scheduler/preemption/victim_search_rules.h"
#include "scheduler/queue/nominator.h"

namespace kerf {

// Decides which pods a preemptor may evict, and at what cost. Those are the pods of its own queue
// with a lower priority, and the pods that its Quota::ReclaimRights cover: those of queues that are
// beyond their guarantee or fair share or have spent their UseBudget, and idle pods. It keeps track
// of the evictions under way, which count against disruption budgets.
class VictimEligibility {
 public:
  // A protection that a search ignores, to find out whether it is what stands in the way.
  enum class Waiver : std::uint8_t { kNone, kBudgets, kMinRunTime };

  struct Dependencies : PlacementContext {
    const EngineOptions* options;
    const Millis* now;
    const SchedulerCache* cache;
    const ReservationIndex* reservations;
    const SchedulingQueue* queue;
    const Nominator* nominator;
    VictimIndex* victim_index;
  };

  explicit VictimEligibility(Dependencies deps) : deps_(deps) {}

  // The rules of a search for a job with these rights. They refer to `job`, and are
  // valid until the next call of a note function.
  VictimSearchRules rules_for(const Job& job, Quota::ReclaimRights rights, Waiver waiver);

  // What the evictions under way leave of the disruption budgets.
  DisruptionBudgets budgets_left();
  Millis min_run_time_of(const Booking& booking) const;

  // Any job with GPUs may evict an idle pod, and evicts it before all others. Returns whether the
  // mark has changed. REQUIRES: the pod is in the cache.
  bool set_idle(PodId id, bool is_idle);
  bool is_idle(PodId id) const { return idle_.contains(id); }
  bool has_idle_pods() const { return !idle_.empty(); }

  void note_evicted(PodId id);
  // Makes the pod exempt for a while. Returns false if it was not being evicted.
  bool note_eviction_failed(PodId id);
  // Call this before the cache's entry of a bound pod is replaced.
  void note_updated(PodId id);
  // Drops what is remembered of a pod that is leaving. REQUIRES: the pod is still in the cache.
  void forget(PodId id);

 private:
  // Both return the cost of evicting the booking, or nothing if it may not be a victim. estimate()
  // also goes by the budgets, and tells the VictimIndex which of them protect the pod.
  std::optional<DisruptionCost> disruption_of(const VictimRule& rule, NodeId node,
                                              const Booking& booking) const;
  std::optional<DisruptionCost> estimate(const VictimRule& rule, NodeId node,
                                         const Booking& booking) const;
  bool may_take(const VictimRule& rule, NodeId node, const Booking& booking, QueueId queue) const;
  bool would_free_room_for(const Job& job, const Booking& victim) const;
  bool is_needed_by_a_preemptor(NodeId node, const Booking& victim) const;
  std::optional<NodeSet> nodes_with_victims(const VictimRule& rule) const;
  void update_budgets();

  Dependencies deps_;
  std::set<PodId> idle_;
  std::set<PodId> evicting_;
  std::map<PodId, Millis> exempt_until_;
  // What `evicting_` has spent, if that is known, as of this version of the budgets.
  std::optional<DisruptionBudgets> spent_;
  std::uint64_t budgets_version_ = 0;
};

}  // namespace kerf
