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
  // may use the room of a backfill reservation.
  bool may_be_used_by(const Pod& pod);

 private:
  // An offered node with a part of a backfill reservation.
  struct ReservedNode {
    NodeState state;                  // As it is without the reservation.
    std::optional<Millis> time_left;  // Absent if it is not known when the reservation is needed.
    bool yields_to_single_pods = false;

    bool is_open_to(std::optional<Millis> run_time, bool is_one_pod) const {
      return (run_time && time_left >= run_time) || (is_one_pod && yields_to_single_pods);
    }
  };

  template <typename Test>
  bool any_node(Test test);
  const std::vector<ReservedNode>& reserved_nodes();
  // Whether such a job may use some reserved node. If `shape` is not null, it has to fit there too.
  bool may_backfill(std::optional<Millis> run_time, bool is_one_pod, const Shape* shape = nullptr);
  bool has_room(const SmallestJob& job);
  bool has_quota(const SmallestJob& job, bool fits_offered_node);

  PlacementContext context_;
  Backfill* backfill_;
  std::vector<NodeId> nodes_;   // Sorted.
  std::size_t last_match_ = 0;  // The position in `nodes_` at which any_node() begins.
  std::set<QueueId> queues_;
  std::vector<ReservedNode> reserved_nodes_;
  std::optional<ChangeLog<NodeId>::Version> reserved_nodes_at_;
};

}  // namespace kerf
