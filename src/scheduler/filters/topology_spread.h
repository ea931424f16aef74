#pragma once

#include <functional>
#include <vector>

#include "scheduler/filters/topology_domains.h"

namespace kerf {

// How many pods one spread rule counts in each of its domains.
struct SpreadCounts {
  const SpreadConstraint* rule = nullptr;
  DomainCounts pods;
  std::int64_t fewest = 0;

  // `rule` is one of `affinity`. Only the bookings that are `present` count. Without `tolerations`,
  // no node is left out for its taints.
  static SpreadCounts of(const Ledger& ledger, const ObjectStore& object_store,
                         const SpreadConstraint& rule, const Affinity& affinity,
                         const std::vector<Toleration>* tolerations,
                         const std::function<bool(const Booking&)>& present);

  // Whether the node is in a domain whose skew stays within the rule with `more` pods.
  bool allows(const Node& node, std::int64_t more) const;
};

// One pod's spread rules. It looks at the pods once, and is good until the ledger changes.
//
// A pod for which room is kept may or may not come, so the required rules must hold either way.
class TopologySpread {
 public:
  TopologySpread(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  bool allows(const Node& node) const;

  // How many of its fellows are in the node's domains, beyond the fewest, for rules not required.
  std::int64_t crowding(const Node& node) const;

 private:
  struct Entry {
    SpreadCounts tally;
    std::int64_t itself = 0;  // 1 if the rule selects the pod that it belongs to.
  };

  std::vector<Entry> entries_;
};

}  // namespace kerf
