#pragma once

#include <optional>
#include <set>
#include <vector>

#include "scheduler/backfill/backfill.h"

namespace kerf {

// The room and quota that have been freed, as tests on the unschedulable pods. The tests look at
// the cluster as it is when they are called, so they fail once the room has been taken.
class Offer {
 public:
  Offer(const PlacementContext& context, Backfill& backfill)
      : context_(context), backfill_(&backfill) {}

  // Call this at the start of each step, before any test. Unless `keeps_earlier`, the offer is
  // emptied first. `queues` are the top-level queues under which quota has been freed.
  void update(bool keeps_earlier, const std::set<NodeId>& nodes, const std::set<QueueId>& queues);

  bool frees_quota_of(QueueId queue) const;
  bool could_help(const SmallestJob& job);
  // False only if no offered node suits the pod. Always true for a gang member, and for a pod that
  // ends before the backfill reservation is needed.
  bool may_be_used_by(const Pod& pod);

 private:
  // What the offered nodes look like to a job that ends before the backfill reservation is needed.
  struct BeforeBackfill {
    ChangeLog<NodeId>::Version ledger_version = 0;
    std::optional<Millis> time_left;  // Absent if it is not known when the reservation is needed.
    std::vector<NodeState> nodes;     // Only the nodes with a part of the reservation.
  };

  template <typename Test>
  bool any_node(Test test);
  // Returns null unless a job with this run time would end in time.
  const BeforeBackfill* before_backfill(std::optional<Millis> run_time);
  bool has_room(const SmallestJob& job);
  bool has_quota(const SmallestJob& job, bool fits_offered_node);

  PlacementContext context_;
  Backfill* backfill_;
  std::vector<NodeId> nodes_;   // Sorted.
  std::size_t last_match_ = 0;  // The position in `nodes_` at which any_node() begins.
  std::set<QueueId> queues_;
  std::optional<BeforeBackfill> before_backfill_;
};

}  // namespace kerf
