#pragma once

#include <vector>

#include "model/reason.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/scoring/free_totals.h"

namespace kerf {

// Says why a pod fits nowhere, without looking at every node.
class Diagnosis {
 public:
  Diagnosis(const Ledger& ledger, std::span<const NodeId> nodes);

  // `gpus_stranded`: some node has the GPUs for `pod`. REQUIRES: `pod` fits no node.
  Reason why_refused(const Shape& pod, const FreeTotals& free_totals, bool gpus_stranded) const;

 private:
  std::optional<Reason> why_never(const Shape& pod) const;

  std::vector<NodeState> node_types_;  // The different empty states.
};

}  // namespace kerf
