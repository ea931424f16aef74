#pragma once

#include <vector>

#include "scheduler/filters/topology_spread.h"

namespace kerf {

// Whether the required affinity or spread of `placeholder` counts `pod`, so that placing `pod`
// could violate them.
bool could_violate(const PodConstraints& pod, const PodConstraints& placeholder,
                   const ObjectStore& object_store);

// Keeps one pod from violating the required affinity or spread of a nominated pod or a reservation.
// Otherwise a nominated pod would have to preempt again, perhaps without end.
//
// It is valid until the ledger changes.
class PlaceholderConstraints {
 public:
  PlaceholderConstraints(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  bool allow(const Node& node) const;

 private:
  // Placeholders with the same constraints, such as the members of a gang.
  struct Group {
    const PodConstraints* constraints = nullptr;
    std::vector<NodeId> nodes;
  };

  void guard_spread(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod,
                    const Group& group);
  void guard_affinity(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod,
                      const Group& group);

  // In both lists, the domains in question are those with a count above zero.
  std::vector<DomainCounts> closed_;    // The pod may be in none of these domains.
  std::vector<DomainCounts> required_;  // The pod must be in one domain of each entry.
};

}  // namespace kerf
