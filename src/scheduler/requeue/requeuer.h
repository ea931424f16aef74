#pragma once

#include <set>
#include <span>

#include "scheduler/requeue/offer.h"

namespace kerf {

// Decides which unschedulable pods to requeue after a change: all that the change could have
// helped, and as few others as possible. This is the job of kube-scheduler's queueing hints.
//
// Changes that may satisfy a constraint are acted on at once. Freed room and quota are collected,
// and offered to the unschedulable pods once per step by make_offer().
class Requeuer {
 public:
  struct Dependencies : PlacementContext {
    const Millis* now;
    SchedulerCache* cache;
    GangTracker* gangs;
    SchedulingQueue* queue;
    Backfill* backfill;
    const ReservationIndex* reservations;
    VictimIndex* victim_index;
    Offer* offer;
    const Nominator* nominator;
  };

  explicit Requeuer(Dependencies deps) : deps_(deps) {}

  // Requeues the pods whose cross-node constraints, such as pod affinity, may be satisfied by the
  // pods and nodes that have come, gone or changed since the last call.
  void on_pod_and_node_changes();
  // Requeues the pods whose constraints depend on this object.
  void on_object_changed(const ClusterObject& object) const;
  // Makes the next on_pod_and_node_changes() requeue the pods that may take this reservation.
  void note_open_reservation(PodId id) { opened_reservations_.insert(id); }

  // Calls GangTracker::sync(), and requeues the waiting members of the gangs that have changed.
  void sync_gangs() const;
  // Moves each waiting pod to the queue that it now belongs to, and requeues the pods that were
  // refused because of a queue. Call this after a Queue or a Namespace has changed.
  void on_queues_changed();

  // Whether room or quota has been freed since the last offer.
  bool has_an_offer() const {
    return !deps_.cache->changes().freed_nodes.empty() || !freed_quota_.empty();
  }
  // Adds the freed room and quota to the Offer, and starts the sweeps for it.
  void make_offer();

  // Adds the quota that Backfill has stopped reserving to the next offer.
  void collect_freed_quota();
  // Discards the freed room and quota. Call this instead of make_offer() when no pod waits.
  void drop_offer();

 private:
  const ConstraintWatchers& watchers() const { return deps_.queue->unschedulable().watchers(); }
  void retry(std::span<const ConstraintWatchers::Watcher> some) const {
    deps_.queue->unschedulable().retry(some);
  }
  void on_departure(const PodConstraints& other);
  void requeue_nominee(const Booking& booking) const;
  void requeue_owners();
  void retry_owners_of(const std::set<PodId>& reservations) const;
  void mark_quota_freed(QueueId queue);
  void on_placeholder_changes(const CacheChanges& changes);

  Dependencies deps_;
  bool had_constrained_placeholders_ = false;  // As of the last call of on_placeholder_changes().
  // The top-level queues under which quota has been freed since the last offer.
  std::set<QueueId> freed_quota_;
  std::set<PodId> opened_reservations_;
};

}  // namespace kerf
