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
  void count_affinity_matches(const Ledger& ledger, const ObjectStore& object_store,
                              const Pod& pod);
  void count_existing_anti_affinity(const Ledger& ledger, const ObjectStore& object_store,
                                    const Pod& pod);

  std::vector<DomainCounts> affinity_;
  bool is_first_of_its_group_ = false;
  std::vector<DomainCounts> anti_affinity_;
  std::vector<DomainCounts> existing_anti_affinity_;
  std::vector<DomainCounts> preferred_;  // The counts are multiplied by each term's weight.
};

}  // namespace kerf
