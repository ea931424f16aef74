#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "base/units.h"
#include "model/pod_constraints.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/ledger/node_index.h"
#include "scheduler/store/object_store.h"

namespace kerf {

NodeSet nodes_of(const MaintenanceWindow& window, const Ledger& ledger);

// Says which nodes a pod may not start on, because of a MaintenanceWindow. It is valid until a
// window or the ledger's layout changes, or until first_end().
class MaintenanceIndex {
 public:
  MaintenanceIndex(const Ledger& ledger, const ObjectStore& object_store, Millis now);

  // The nodes with a window that starts before the pod would end. Null if there are none.
  const NodeSet* closed_to(const PodConstraints& pod, Millis now) const;
  std::optional<Millis> first_end() const { return first_end_; }

 private:
  // For each start of a window, the nodes of all windows that have started by then. Sorted.
  std::vector<std::pair<Millis, NodeSet>> closed_from_;
  std::optional<Millis> first_end_;
};

}  // namespace kerf
