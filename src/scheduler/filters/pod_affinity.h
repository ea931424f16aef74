#pragma once

#include <vector>

#include "model/refusal.h"
#include "scheduler/filters/topology_domains.h"

namespace kerf {

// The filter and preference for one pod's affinity and anti-affinity to other pods, and for their
// anti-affinity to it, like kube-scheduler's InterPodAffinity. The constructor visits all pods
// once, and the result is valid until the ledger changes.
//
// The pod of a placeholder may or may not come, so the required terms must hold either way.
class PodAffinity {
 public:
  PodAffinity(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  std::optional<FilterFailure> filter_failure(const Node& node) const;
  std::int64_t preference(const Node& node) const;

 private:
  void find_companions(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);
  void find_repellers(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  std::vector<DomainCounts> near_;
  bool is_first_of_its_group_ = false;
  std::vector<DomainCounts> away_from_;
  std::vector<DomainCounts> repellers_;
  std::vector<DomainCounts> liked_;  // The counts are multiplied by each term's weight.
};

}  // namespace kerf
