#pragma once

#include <set>
#include <vector>

#include "scheduler/backfill/backfill.h"

namespace kerf {

// Decides which unschedulable pods to requeue after a change: all that the change could have
// helped, and as few others as possible. This is the job of kube-scheduler's queueing hints.
//
// Changes that may satisfy a constraint requeue pods at once. Freed room and quota are collected,
// and offered to the SchedulingQueue once per step by make_offer().
class Requeuer {
 public:
  struct Dependencies : PlacementContext {
    const Millis* now;
    SchedulerCache* cache;
    GangTracker* gangs;
    SchedulingQueue* queue;
    Backfill* backfill;
  };

  explicit Requeuer(Dependencies deps);

  // Requeues the pods whose cross-node constraints, such as pod affinity, may be satisfied by the
  // pods and nodes that have come, gone or changed since the last call.
  void on_pod_and_node_changes();
  // Requeues the pods whose constraints depend on this object.
  void on_object_changed(const ClusterObject& object) const;
  // Requeues the pods that may take this reservation.
  void requeue_owners_of(const PodConstraints& reservation) const;
  // Calls GangTracker::sync(), and requeues the waiting members of the gangs that have changed.
  void sync_gangs() const;
  // Moves each waiting pod to the queue that it now belongs to, and requeues the pods that were
  // refused because of a queue. Call this after a Queue or a Namespace has changed.
  void on_queues_changed();

  // Whether room or quota has been freed since the last offer.
  bool has_an_offer() const {
    return !deps_.cache->changes().freed_nodes.empty() || !freed_quota_.empty();
  }
  // Offers the freed room and quota to the SchedulingQueue. The result is valid until the next
  // call.
  const SchedulingQueue::Offer& make_offer();
  // Adds the quota that Backfill has stopped reserving to the next offer.
  void collect_freed_quota();
  // Discards the freed room and quota. Call this instead of make_offer() when no pod waits.
  void drop_offer();

 private:
  bool has_room(const Request& request) const;
  bool passes_filters(const Pod& pod) const;
  bool quota_admits(QueueId queue, const Request& request, bool fits_freed_node) const;
  void mark_quota_freed(QueueId queue);
  void on_placeholder_changes(const CacheChanges& changes);

  Dependencies deps_;
  bool had_constrained_placeholders_ = false;  // As of the last call of on_placeholder_changes().
  // The top-level queues under which quota has been freed since the last offer.
  std::set<QueueId> freed_quota_;
  // The members from here on describe the current offer.
  std::set<NodeId> freed_nodes_;
  // The freed nodes as they look to a job that ends before the backfill reservation is needed.
  std::vector<NodeState> without_backfill_reservation_;
  std::set<QueueId> offered_quota_;
  SchedulingQueue::Offer offer_;
};

}  // namespace kerf
