#pragma once

#include <map>
#include <string>

#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Says which nodes a pod may not start on, because of a NodeHold. It is valid until a hold or the
// ledger's layout changes.
class HoldIndex {
 public:
  HoldIndex(const Ledger& ledger, const ObjectStore& object_store);

  // The held nodes, except those kept for the pod's gang. Null for a pod that is part of its node,
  // as a DaemonSet's is.
  const NodeSet* closed_to(const PodConstraints& pod) const;

 private:
  NodeSet held_;
  std::map<std::string, NodeSet> closed_by_gang_;  // Only for the gangs that have nodes kept.
};

}  // namespace kerf
