#pragma once

#include <span>
#include <utility>
#include <vector>

#include "scheduler/backfill/dated_reservations.h"
#include "scheduler/cache/claim_tracker.h"
#include "scheduler/limits/budget_meter.h"
#include "scheduler/limits/idle_pods.h"
#include "scheduler/limits/maintenance_drain.h"
#include "scheduler/limits/queue_isolation.h"
#include "scheduler/limits/time_limits.h"
#include "scheduler/preemption/preemptor.h"
#include "scheduler/requeue/requeuer.h"
#include "scheduler/scoring/scoring_epochs.h"

namespace kerf {

// False if there are no events, or only measurements that placement ignores.
bool may_affect_placement(std::span<const Event> events, const EngineOptions& options);

// Applies each Event to the owners of the engine's state, as kube-scheduler's eventhandlers.go
// does for its informers. It schedules nothing.
class EventHandlers {
 public:
  struct Dependencies {
    const EngineOptions* options;
    const Millis* now;
    Ledger* ledger;
    ObjectStore* object_store;
    Quota* quota;
    FairOrder* order;
    SchedulerCache* cache;
    ClaimTracker* claim_tracker;
    ReservationIndex* reservations;
    GangTracker* gangs;
    SchedulingQueue* queue;
    Nominator* nominator;
    ScoringEpochs* epochs;
    const Terminator* terminator;
    Backfill* backfill;
    VictimIndex* victim_index;
    VictimEligibility* eligibility;
    Preemptor* preemptor;
    const EvictionDispatcher* evictions;
    Requeuer* requeuer;
    EvictionNotices* notices;
    DatedReservations* dated_reservations;
    TimeLimits* time_limits;
    IdlePods* idle_pods;
    MaintenanceDrain* maintenance;
    BudgetMeter* budgets;
    const QueueIsolation* isolation;
  };

  explicit EventHandlers(Dependencies deps) : deps_(deps) {}

  // Applies the events in order, and then updates the pods and nominations that they affect.
  void handle(std::vector<Event>& events);

  // Ends a reservation that has expired or has been used up, which frees its room at once.
  void end_reservation(PodId id, action::Release::Cause cause) const;

  // Whether a Queue or a Namespace has changed since the last call.
  bool take_queues_changed() { return std::exchange(queues_changed_, false); }

 private:
  void dispatch(Event& event);
  void on(event::NodeChanged& event) const;
  void on(const event::NodeRemoved& event) const;
  void on(event::PodPending& event) const;
  void on(event::PodBound& event) const;
  void on(const event::BindSucceeded& event) const;
  void on(const event::BindFailed& event) const;
  void on(const event::PodTerminating& event) const;
  void on(const event::PodLost& event) const;
  void on(const event::PodRemoved& event) const;
  void on(const event::EvictionFailed& event) const;
  void on(const event::ObjectChanged& event);
  void on(const event::ObjectRemoved& event);
  void on(event::MixRestored& event) const;
  void on(event::UseRestored& event) const;
  void on(event::BudgetsRestored& event) const;

  void on_nomination_lost(PodId id) const;
  void sync_claims();
  void put_node(Node node) const;
  void on_object_changed(const ClusterObject& object);
  void stop_waiting(PodId id) const;
  void on_bound(PodId id) const;
  void remove_bound_pod(PodId id) const;

  Dependencies deps_;
  bool queues_changed_ = false;
  bool topology_changed_ = false;  // If so, any node may now suit a gang that it did not.
};

}  // namespace kerf
