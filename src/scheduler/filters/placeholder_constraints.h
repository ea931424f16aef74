#pragma once

#include <vector>

#include "scheduler/filters/topology_spread.h"

namespace kerf {

// Whether the required affinity or spread of `placeholder` counts `pod`, so that it matters to the
// stand-in where `pod` goes.
bool could_violate(const PodConstraints& pod, const PodConstraints& placeholder,
                   const ObjectStore& object_store);

// Keeps one pod from breaking the affinity or the spread of a pod for which room is kept. If it
// did, that pod would have to preempt again, and perhaps without end.
//
// It is good until the ledger changes.
class PlaceholderConstraints {
 public:
  PlaceholderConstraints(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  bool allow(const Node& node) const;

 private:
  // The stand-ins that have the same constraints, as the members of a gang do.
  struct Group {
    const PodConstraints* constraints = nullptr;
    std::vector<NodeId> nodes;
  };

  void guard_spread(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod,
                    const Group& group);
  void guard_affinity(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod,
                      const Group& group);

  // In both, the domains in question have an amount above zero.
  std::vector<DomainCounts> closed_;    // The pod may be in none of these.
  std::vector<DomainCounts> required_;  // It must be in one domain of each of these.
};

}  // namespace kerf
