#pragma once

#include <vector>

#include "model/reason.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/scoring/free_totals.h"

namespace kerf {

// Finds the Reason why a pod fits on no node, without visiting every node.
class Diagnosis {
 public:
  Diagnosis(const Ledger& ledger, std::span<const NodeId> nodes);

  // `gpus_stranded` says that some node has the GPUs for `pod`, but not the CPU, memory or pod
  // slot.
  // REQUIRES: `pod` fits no node.
  Reason why_refused(const Shape& pod, const FreeTotals& free_totals, bool gpus_stranded) const;

 private:
  std::optional<Reason> why_never(const Shape& pod) const;

  std::vector<NodeState> node_types_;  // The distinct empty states of the nodes.
};

}  // namespace kerf
