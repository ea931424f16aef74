#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "scheduler/defrag/move_simulator.h"

namespace kerf {

struct DefragGoals {
  std::vector<PodId> pods;  // Waiting ones that are to run, with their gangs; the first first.
  bool gpus = false;        // That shared GPUs become idle.
  bool nodes = false;       // That all GPUs of a node do.
  bool load = false;        // That hot nodes come below the limits on load. It goes after `pods`.
};

// Moves that are of use only together.
struct DefragStep {
  enum class Kind : std::uint8_t { kPod, kGpu, kNode, kLoad };

  Kind kind = Kind::kPod;
  PodId pod;  // For kPod. The next two are for the others.
  NodeId node;
  std::size_t gpu = 0;
  std::vector<Move> moves;
  std::size_t pods_started = 0;
};

struct IdleCapacity {
  std::int64_t gpus = 0;
  std::int64_t nodes = 0;  // That have GPUs, and none in use.

  static IdleCapacity of(const Ledger& ledger);
};

struct DefragPlan {
  std::vector<DefragStep> steps;  // In the order in which to make them.
  IdleCapacity before;
  IdleCapacity after;  // The waiting pods have then started.
  std::map<ImmovableReason, std::size_t> immovable;

  std::size_t moves() const;
};

// The waiting pods that more room could help, in the order of their turns.
std::vector<PodId> pods_that_want_room(const PlanningContext& planning);

// Pursues the goals in their order, and of each the gains that take the fewest moves first. It
// leaves the books as they were. REQUIRES: every waiting pod has had its turn.
DefragPlan plan_defrag(const PlanningContext& planning, const DefragGoals& goals,
                       const MovabilityRules& rules, std::size_t most_moves);

}  // namespace kerf
