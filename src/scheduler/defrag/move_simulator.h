#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "scheduler/defrag/movability.h"
#include "scheduler/ledger/transaction.h"

namespace kerf {

struct Move {
  PodId pod;
  NodeId from;
  GpuSet from_gpus;
  NodeId to;
  GpuSet to_gpus;
  // If not zero, the pod moves with its whole gang, in this many consecutive moves.
  std::size_t gang_size = 0;
};

// Where pods may not be moved to.
struct ExcludedTargets {
  std::map<NodeId, GpuSet> gpus;
  std::optional<NodeId> node;
  bool idle_gpus = false;
  bool idle_nodes = false;  // Excludes nodes with no GPU in use.
  std::function<bool(NodeId)> other_nodes;
};

// Tries moves of running pods on the ledger, and undoes them all when it is destroyed.
//
// The moves can be carried out in their order: each destination has room while the pod is still at
// its source. No pod moves twice, or back to the node that an earlier plan took it from.
class MoveSimulator {
 public:
  struct Mark {
    std::size_t changes = 0;
    std::size_t moves = 0;
  };

  MoveSimulator(const PlanningContext& planning, const MovabilityRules& rules);

  bool can_move(PodId pod) const {
    return movable_.contains(pod) && !moved_.contains(pod) && !only_with_gang_.contains(pod);
  }
  bool can_move_with_gang(PodId pod) const {
    return only_with_gang_.contains(pod) && !moved_.contains(pod);
  }
  // How many GPU pods cannot be moved, by reason.
  const std::map<ImmovableReason, std::size_t>& immovable() const { return immovable_; }

  // Moves the pod to the tightest place. If `most_moves` is above 1, it may first move other pods
  // out of the way. On failure it changes nothing.
  bool move(BookingRef pod, const ExcludedTargets& excluded, std::size_t most_moves);
  // Moves all members of the pod's gang into one domain of `level`, and not to a closed node. On
  // failure it changes nothing. REQUIRES: can_move_with_gang(pod).
  bool move_gang_of(BookingRef pod, const TopologyLevel& level, const NodeSet& closed);
  // Whether a pod with this request has been found to fit nowhere else, even without
  // ExcludedTargets. Moves take more room than they free, so the answer is remembered until
  // forget_stuck().
  bool is_stuck(PodId pod, std::size_t most_moves) const;
  void forget_stuck() { stuck_.clear(); }
  // A quick test for room, which ignores constraints.
  bool has_room_elsewhere(BookingRef pod);

  Transaction& transaction() { return transaction_; }
  const std::vector<Move>& moves() const { return moves_; }
  Mark mark() const { return {transaction_.mark(), moves_.size()}; }
  void undo_to(Mark mark);

 private:
  struct Spot {
    // The spot with the least waste is the best.
    std::tuple<bool, std::int64_t, std::int64_t> waste;
    std::size_t order = 0;
    NodeId node;
    GpuSet gpus;
    std::optional<PodId> in_the_way;
  };

  void add_gang(const GangTracker::Gang& gang, const MovabilityRules& rules);
  bool move_into(std::span<const BookingRef> members, const NodeSet& open, const NodeSet& outside);
  const Request* restricted_to_current_models(NodeId node, const Booking& booking);
  const Shape& shape_of(PodId pod);
  std::optional<Spot> spot_on(std::size_t order, const NodeState& state, BookingRef pod,
                              const Shape& shape, const ExcludedTargets& excluded) const;
  std::vector<Spot> free_spots(BookingRef pod, const ExcludedTargets& excluded);
  std::vector<Spot> spots_behind_another(BookingRef pod, const ExcludedTargets& excluded,
                                         std::size_t most_moves);
  bool take(BookingRef pod, const Spot& spot);

  const PlanningContext* planning_;
  std::vector<NodeId> nodes_;
  Transaction transaction_;
  absl::node_hash_map<std::pair<const Request*, std::set<ModelId>>, Request> restricted_requests_;
  absl::flat_hash_map<PodId, const Request*> movable_;
  std::set<PodId> only_with_gang_;  // These are among `movable_`, and also count in `immovable_`.
  std::map<std::string, std::vector<BookingRef>> movable_gangs_;  // The largest member is first.
  std::map<ImmovableReason, std::size_t> immovable_;
  absl::node_hash_map<const Request*, Shape> shapes_;
  // The requests that fit nowhere, even with this many moves.
  absl::flat_hash_map<const Request*, std::size_t> stuck_;
  absl::flat_hash_map<const Request*, NodeId> last_room_;
  // The position in `nodes_` at which the search for a chain resumes.
  std::size_t last_looked_at_ = 0;
  std::vector<Move> moves_;
  std::set<PodId> moved_;
};

}  // namespace kerf
