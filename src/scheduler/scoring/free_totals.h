#pragma once

#include <vector>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// The free resources of a set of nodes, added up as if they were one node. If a pod does not fit
// even in these totals, the cluster is full and not merely fragmented.
class FreeTotals {
 public:
  // Starts with no nodes.
  explicit FreeTotals(const Ledger& ledger);

  void add(const NodeState& node) { count(node, 1); }
  void remove(const NodeState& node) { count(node, -1); }

  // Both tests count only the nodes whose taints `pod` tolerates.
  bool has_gpu_for(const Shape& pod) const;
  bool has_host_for(const Shape& pod) const;

 private:
  struct Pool {
    WideInt cpu = 0;
    WideInt memory = 0;
    WideInt pod_slots = 0;
    std::vector<MilliGpu> gpu_by_model;
  };

  void count(const NodeState& node, int sign);

  std::vector<Pool> pools_;  // Indexed by TaintSetId.
};

}  // namespace kerf
