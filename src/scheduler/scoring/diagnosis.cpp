#include "scheduler/scoring/diagnosis.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace kerf {

Diagnosis::Diagnosis(const Ledger& ledger, std::span<const NodeId> nodes) {
  absl::flat_hash_set<NodeState> seen;
  for (const NodeId node : nodes) {
    const NodeState& empty = ledger.empty_state(node);
    if (seen.insert(empty).second) node_types_.push_back(empty);
  }
}

Reason Diagnosis::why_refused(const Shape& pod, const FreeTotals& free_totals,
                              bool gpus_stranded) const {
  if (const auto reason = why_never(pod)) return *reason;
  if (!free_totals.has_gpu_for(pod)) return Reason::kGpuFull;
  if (!free_totals.has_host_for(pod)) return Reason::kHostFull;
  if (pod.gpu.is_none()) return Reason::kHostFragmented;
  return gpus_stranded ? Reason::kGpuStranded : Reason::kGpuFragmented;
}

std::optional<Reason> Diagnosis::why_never(const Shape& pod) const {
  bool model_exists = pod.gpu.is_none();
  bool large_enough = false;
  for (const NodeState& node : node_types_) {
    if (host_fits(node, pod) && gpus_fit(node, pod)) {
      if (pod.tolerates(node.taints)) return std::nullopt;
      large_enough = true;
    }
    model_exists = model_exists || std::ranges::any_of(node.gpus, [&pod](const GpuState& gpu) {
                     return pod.can_use(gpu);
                   });
  }
  if (large_enough) return Reason::kTainted;
  return model_exists ? Reason::kTooLarge : Reason::kNoSuchModel;
}

}  // namespace kerf
