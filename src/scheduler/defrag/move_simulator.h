#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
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
};

// Where pods may not be moved to.
struct ExcludedTargets {
  std::map<NodeId, GpuSet> gpus;
  std::optional<NodeId> node;
  bool idle_gpus = false;
  bool idle_nodes = false;  // Those with no GPU in use.
  std::function<bool(NodeId)> other_nodes;
};

// Tries moves on a ledger, and undoes them all when it ends.
//
// The moves can be made in their order: each destination has room while the pod is still at its
// source. No pod moves twice, or back to the node that an earlier plan took it from.
class MoveSimulator {
 public:
  struct Mark {
    std::size_t changes = 0;
    std::size_t moves = 0;
  };

  MoveSimulator(const PlanningContext& planning, const MovabilityRules& rules);

  bool can_move(PodId pod) const { return movable_.contains(pod) && !moved_.contains(pod); }
  // Of the pods with GPUs.
  const std::map<ImmovableReason, std::size_t>& immovable() const { return immovable_; }

  // Moves it to the tightest place. With more than one move to spend, it may first move others out
  // of the way. It leaves no trace if it fails.
  bool move(BookingRef pod, const ExcludedTargets& limits, std::size_t most_moves);
  // Whether a pod like this has been found to fit nowhere else, whatever is off limits. Moves take
  // more room than they leave, so that is believed until look_again().
  bool is_stuck(PodId pod, std::size_t most_moves) const;
  void look_again() { stuck_.clear(); }
  // A quick test, which leaves out constraints.
  bool has_room_elsewhere(BookingRef pod);

  Transaction& transaction() { return transaction_; }
  const std::vector<Move>& moves() const { return moves_; }
  Mark mark() const { return {transaction_.mark(), moves_.size()}; }
  void undo_to(Mark mark);

 private:
  struct Spot {
    std::tuple<bool, std::int64_t, std::int64_t> waste;  // Least first.
    std::size_t order = 0;
    NodeId node;
    GpuSet gpus;
    std::optional<PodId> in_the_way;
  };

  const Request* kept_to_its_models(NodeId node, const Booking& booking);
  const Shape& shape_of(PodId pod);
  std::optional<Spot> spot_on(std::size_t order, const NodeState& state, BookingRef pod,
                              const Shape& shape, const ExcludedTargets& limits) const;
  std::vector<Spot> free_spots(BookingRef pod, const ExcludedTargets& limits);
  std::vector<Spot> spots_behind_another(BookingRef pod, const ExcludedTargets& limits,
                                         std::size_t most_moves);
  bool take(BookingRef pod, const Spot& spot);

  const PlanningContext* planning_;
  std::vector<NodeId> nodes_;
  Transaction transaction_;
  absl::node_hash_map<std::pair<const Request*, std::set<ModelId>>, Request> kept_requests_;
  absl::flat_hash_map<PodId, const Request*> movable_;
  std::map<ImmovableReason, std::size_t> immovable_;
  absl::node_hash_map<const Request*, Shape> shapes_;
  absl::flat_hash_map<const Request*, std::size_t> stuck_;  // Even with this many moves.
  absl::flat_hash_map<const Request*, NodeId> last_room_;
  std::size_t last_looked_at_ = 0;  // Of `nodes_`, for a chain.
  std::vector<Move> moves_;
  std::set<PodId> moved_;
};

}  // namespace kerf
