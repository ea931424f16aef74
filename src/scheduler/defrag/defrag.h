#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "scheduler/defrag/move_simulator.h"

namespace kerf {

// What a defragmentation plan should achieve by moving running pods.
struct DefragGoals {
  std::vector<PodId> pods;  // Make room for these waiting pods and their gangs, in this order.
  bool gpus = false;        // Make shared GPUs idle.
  bool nodes = false;       // Make all GPUs of a node idle.
  // Bring overloaded nodes below the load limits. This is pursued right after `pods`.
  bool load = false;
  bool racks = false;  // Make all GPUs of a rack idle. This is pursued before `gpus`.
  // Move all of Kerf's pods off these nodes, in this order. This is pursued before `racks`.
  std::vector<NodeId> drain;
};

// Moves that achieve one goal, and are of use only together.
struct DefragStep {
  enum class Kind : std::uint8_t { kPod, kGpu, kNode, kLoad, kRack, kDrain };

  Kind kind = Kind::kPod;
  PodId pod;  // Set for kPod. kNode, kLoad and kDrain set `node`, and kGpu also `gpu`.
  NodeId node;
  std::size_t gpu = 0;
  std::vector<Move> moves;
  std::size_t pods_started = 0;
  std::string rack;  // Set for kRack.
};

struct IdleCapacity {
  std::int64_t gpus = 0;
  std::int64_t nodes = 0;  // The nodes that have GPUs, none of which is in use.

  static IdleCapacity of(const Ledger& ledger);
};

struct DefragPlan {
  std::vector<DefragStep> steps;  // In the order in which to carry them out.
  IdleCapacity before;
  IdleCapacity after;  // After all moves, and after the waiting pods have started.
  std::map<ImmovableReason, std::size_t> immovable;

  std::size_t moves() const;
};

// The waiting pods that more room could help, in QueueOrder.
std::vector<PodId> pods_that_want_room(const PlanningContext& planning);

// Plans moves for the goals in their order. For each goal, the steps that take the fewest moves
// come first. The ledger is left as it was. REQUIRES: every waiting pod has been attempted.
DefragPlan plan_defrag(const PlanningContext& planning, const DefragGoals& goals,
                       const MovabilityRules& rules, std::size_t most_moves);

}  // namespace kerf
