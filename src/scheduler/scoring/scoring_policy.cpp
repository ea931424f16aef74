#include "scheduler/scoring/scoring_policy.h"

#include <algorithm>

namespace kerf {

Epoch Epoch::of(const Ledger& ledger, const WorkloadMix& mix, std::span<const NodeId> nodes) {
  Scale scale;
  for (const NodeId node : nodes) {
    scale.cpu = std::max(scale.cpu, ledger.empty_state(node).free_cpu);
    scale.gpu = std::max(scale.gpu, ledger.empty_state(node).free_gpu);
  }
  return {&ledger, &mix, nodes, scale};
}

}  // namespace kerf
