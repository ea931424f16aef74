#pragma once

#include <set>
#include <vector>

#include "scheduler/backfill/backfill.h"

namespace kerf {

// Gives a turn to the waiting pods that something could have helped, and to as few others as it
// can.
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

  // For constraints that reach across nodes. Room on a node is offered separately.
  void for_pods_and_nodes();
  void for_fact(const ClusterObject& object);
  void for_owners_of(const PodConstraints& reservation);
  // Each sorts pods anew too: into gangs, and into queues.
  void for_gangs();
  void for_new_queues();

  bool has_an_offer() const {
    return !deps_.cache->changes().freed_nodes.empty() || !relieved_.empty();
  }
  // Offers the room and quota that have come free. The result is good until the next call.
  const SchedulingQueue::Offer& make_offer();
  void collect_relief();
  // For when nobody waits.
  void drop_offer();

 private:
  bool has_room(const Request& request) const;
  bool suits(const Pod& pod) const;
  bool admits(QueueId queue, const Request& request, bool fits_an_opening) const;
  void relieve(QueueId queue);
  void for_placeholders(const CacheChanges& changes);

  Dependencies deps_;
  bool had_constrained_placeholders_ = false;  // When for_placeholders() last looked.
  // Queues that have had quota returned, each by the top of its branch of the tree.
  std::set<QueueId> relieved_;
  // Of the present offer.
  std::set<NodeId> freed_nodes_;
  std::vector<NodeState>
      without_backfill_reservation_;  // Openings as they are for a pod that ends in time.
  std::set<QueueId> offered_relief_;
  SchedulingQueue::Offer offer_;
};

}  // namespace kerf
