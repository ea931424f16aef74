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

// Checks one pod against single nodes, combining the resource filters, the NodeFilter, the GpuFit
// and the ClaimAllocator. It is valid until the ledger changes. Every `shape` argument is that of
// the pod's request, or of the variant if one is given.
class PodFit {
 public:
  using Variant = ClaimAllocator::Variant;

  // If `needs_ready_kubelet`, a node is ruled out while its kubelet would not admit the pod.
  PodFit(ClusterIndex& index, const Pod& pod, bool needs_ready_kubelet);

  const Pod& pod() const { return *pod_; }
  const NodeFilter& filter() const { return filter_; }
  std::vector<Variant> variants() const {
    return claims_ ? claims_->variants() : std::vector<Variant>();
  }

  // The first filter that a node with room fails. REQUIRES: the pod's shape fits the node.
  std::optional<FilterFailure> failure_despite_room(NodeId node, const Variant* variant) const;

  // The first filter that the node fails, and all filters that it fails.
  std::optional<FilterFailure> filter_failure(NodeId id, const Shape& shape) const;
  std::vector<FilterFailure> filter_failures(NodeId id, const Shape& shape) const;
  // Counts in `refusal` how many nodes fail each filter.
  void count_nodes(const Shape& shape, Refusal& refusal) const;

  // Completes a placement with the pod's exact GPUs, devices and volumes. The result is absent only
  // if the bounded search for the devices of its claims, which has more steps this time, takes
  // another path and fails. REQUIRES: the node fails no filter.
  std::optional<Decision> decision(Placement placement, const Shape& shape,
                                   const Variant* variant = nullptr) const;
  // Like decision(), but uses `preferred_gpus` as far as possible.
  std::optional<Decision> decision_preferring(Placement placement, const Shape& shape,
                                              GpuSet preferred_gpus) const;

 private:
  bool is_kept_off_by_kubelet(NodeId node) const;
  bool has_gpus(NodeId node, const NodeState& state, const Shape& shape) const;
  std::optional<FilterFailure> lack_of_gpus(NodeId id, const Shape& shape) const;
  tl::expected<Decision, FilterFailure> with_claims(NodeId node, const NodeState& state,
                                                    const ClaimAllocator::Options& options) const;
  std::optional<Decision> decision_with_claims(NodeId node, GpuSet preferred_gpus,
                                               const Variant* variant) const;

  const Ledger* ledger_;
  const Pod* pod_;
  bool needs_ready_kubelet_;
  NodeFilter filter_;
  std::optional<GpuFit> gpu_fit_;  // For the GPUs that the pod does not get through a claim.
  std::optional<ClaimAllocator> claims_;
};

}  // namespace kerf
