#pragma once

#include <optional>
#include <vector>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// Finds GPUs on one node for a request that has several GPU parts or lists of UUIDs. The ScoreIndex
// handles neither. It is valid until the ledger's layout changes.
class GpuFit {
 public:
  // The search gives up after this many steps. Reaching that takes dozens of unequal shares in one
  // pod.
  static constexpr int kMaxSteps = 10'000;

  static bool is_needed_for(const Request& request);

  GpuFit(const Ledger& ledger, const Request& request);

  // Returns GPUs for all parts, or nothing if they do not fit. The first part goes on
  // `preferred_gpus` if it can. `state` is the node's current or empty state.
  std::optional<GpuAllocations> plan(NodeId node, const NodeState& state,
                                     GpuSet preferred_gpus = {}) const;

 private:
  const Ledger* ledger_;
  const GpuExtras* extras_;
  std::vector<Shape> parts_;
};

bool is_within_uuid_lists(const Gpu& gpu, const GpuExtras& extras);

// Returns the best-connected GPUs that the pod could use on the node, or `chosen` if the pod has
// one GPU or the node's links are unknown.
GpuSet well_connected(const Ledger& ledger, NodeId node, const Shape& pod, GpuSet chosen);

}  // namespace kerf
