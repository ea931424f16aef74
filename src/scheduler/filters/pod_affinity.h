#pragma once

#include <vector>

#include "model/refusal.h"
#include "scheduler/filters/topology_domains.h"

namespace kerf {

// One pod's affinity and anti-affinity to other pods, and their anti-affinity to it. It looks at
// the pods once, and is good until the ledger changes.
//
// A pod for which room is kept may or may not come, so the required terms must hold either way.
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
  std::vector<DomainCounts> liked_;  // Weighted.
};

}  // namespace kerf
