#pragma once

#include <vector>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// What is free on a set of nodes when it is all added up, as if they were one. A pod that even
// this cannot hold finds the cluster full, and not merely fragmented.
class FreeTotals {
 public:
  // Starts with no nodes.
  explicit FreeTotals(const Ledger& ledger);

  void add(const NodeState& node) { count(node, 1); }
  void remove(const NodeState& node) { count(node, -1); }

  // Both count only the nodes that `pod` tolerates.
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

  std::vector<Pool> pools_;  // By TaintSetId.
};

}  // namespace kerf
