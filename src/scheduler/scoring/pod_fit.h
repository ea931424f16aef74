#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/dra/claim_allocator.h"
#include "scheduler/filters/gpu_fit.h"
#include "scheduler/filters/node_filter.h"
#include "scheduler/scoring/decision.h"
#include "scheduler/scoring/scoring_policy.h"

namespace kerf {

// One pod, against the ledger as it is. `shape` is that of its request, or of the variant given.
class PodFit {
 public:
  using Variant = ClaimAllocator::Variant;

  // If `needs_ready_kubelet`, a node is ruled out while its kubelet would not admit the pod.
  PodFit(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod,
         bool needs_ready_kubelet);

  const NodeFilter& filter() const { return filter_; }
  std::vector<Variant> variants() const {
    return claims_ ? claims_->variants() : std::vector<Variant>();
  }

  // Absent if it may not use the node. REQUIRES: the shape fits the node.
  std::optional<std::int64_t> preference(NodeId node, const Variant* variant = nullptr) const;

  // The first that applies, and all.
  std::optional<FilterFailure> filter_failure(NodeId id, const Shape& shape) const;
  std::vector<FilterFailure> filter_failures(NodeId id, const Shape& shape) const;
  // REQUIRES: every node has an obstacle.
  void count_nodes(const Shape& shape, Refusal& refusal) const;

  // REQUIRES: the node has no obstacle. It is absent only if the bounded search for the devices of
  // its claims, which has more steps this time, takes another way and fails.
  std::optional<Decision> decision(Placement placement, const Shape& shape,
                                   const Variant* variant = nullptr) const;
  // The same, but on `preferred_gpus` as far as it can.
  std::optional<Decision> decision_preferring(Placement placement, const Shape& shape,
                                              GpuSet preferred_gpus) const;

 private:
  bool is_kept_off_by_kubelet(NodeId node) const;
  bool has_gpus(NodeId node, const NodeState& state, const Shape& shape) const;
  std::optional<FilterFailure> lack_of_gpus(NodeId id, const Shape& shape) const;
  tl::expected<Decision, FilterFailure> with_claims(NodeId node, const NodeState& state,
                                                    const ClaimAllocator::Options& wishes) const;
  std::optional<Decision> decision_with_claims(NodeId node, GpuSet preferred_gpus,
                                               const Variant* variant) const;

  const Ledger* ledger_;
  const Pod* pod_;
  bool needs_ready_kubelet_;
  NodeFilter filter_;
  std::optional<GpuFit> planner_;  // For the GPUs that it does not get by claim.
  std::optional<ClaimAllocator> claims_;
};

}  // namespace kerf
