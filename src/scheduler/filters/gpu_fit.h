#pragma once

#include <optional>
#include <set>
#include <vector>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// Finds GPUs on one node for a request that has several GPU parts or lists of UUIDs. The ScoreIndex
// handles neither. It is valid until the ledger's layout changes.
class GpuFit {
 public:
  // The search on one node gives up after kStepsPerNode steps. Reaching that takes dozens of
  // unequal shares in one pod. Once failed searches have used kStepsPerPod in all, further ones may
  // hardly backtrack.
  static constexpr int kStepsPerNode = 10'000;
  static constexpr int kStepsPerPod = 100'000;

  static bool is_needed_for(const Request& request);

  GpuFit(const Ledger& ledger, const Request& request);

  // Returns GPUs for all parts, or nothing if they do not fit. The first part goes on
  // `preferred_gpus` if it can. `state` is the node's current or empty state. A search that
  // `is_final` is known to succeed, and is not cut short.
  std::optional<GpuAllocations> plan(NodeId node, const NodeState& state,
                                     GpuSet preferred_gpus = {}, bool is_final = false) const;

 private:
  const Ledger* ledger_;
  const GpuExtras* extras_;
  std::vector<Shape> parts_;
  MilliGpu total_;
  int allocations_ = 0;
  mutable int steps_wasted_ = 0;
  // The GPU states on which a long search has failed. Nodes in the same state need no search.
  mutable std::set<decltype(NodeState::gpus)> failed_states_;
};

bool is_within_uuid_lists(const Gpu& gpu, const GpuExtras& extras);

// Returns the best-connected GPUs that the pod could use on the node, or `chosen` if the pod has
// one GPU or the node's links are unknown.
GpuSet well_connected(const Ledger& ledger, NodeId node, const Shape& pod, GpuSet chosen);

}  // namespace kerf
