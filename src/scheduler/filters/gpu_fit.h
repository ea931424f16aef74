#pragma once

#include <optional>
#include <vector>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// Finds GPUs on one node for every part of a request, and heeds its lists of UUIDs. The index knows
// of neither. It is good until the ledger's layout changes.
class GpuFit {
 public:
  // The search gives up after this many steps, which takes dozens of unequal shares in one pod.
  static constexpr int kMaxSteps = 10'000;

  static bool is_needed_for(const Request& request);

  GpuFit(const Ledger& ledger, const Request& request);

  // The first part goes on `preferred_gpus` if it can. `state` is the node's, or its empty one.
  std::optional<GpuAllocations> plan(NodeId node, const NodeState& state,
                                     GpuSet preferred_gpus = {}) const;

 private:
  const Ledger* ledger_;
  const GpuExtras* extras_;
  std::vector<Shape> parts_;
};

bool is_within_uuid_lists(const Gpu& gpu, const GpuExtras& extras);

// `chosen`, or the best-connected GPUs that could serve instead, where the node's links are known.
GpuSet well_connected(const Ledger& ledger, NodeId node, const Shape& pod, GpuSet chosen);

}  // namespace kerf
