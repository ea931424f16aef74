#pragma once

#include "scheduler/filters/attach_limits.h"
#include "scheduler/filters/placeholder_constraints.h"
#include "scheduler/filters/pod_affinity.h"
#include "scheduler/filters/topology_spread.h"
#include "scheduler/filters/volumes.h"

namespace kerf {

// All that one pod's Traits say of each node. It is good until the ledger or the catalog changes.
class NodeFilter {
 public:
  NodeFilter(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  const VolumeFilter& volumes() const { return volumes_; }

  // REQUIRES: !volumes().problem().
  std::optional<FilterFailure> filter_failure(NodeId id) const;

  // The same, but one for each of its kinds of constraint that is in the way.
  std::vector<FilterFailure> filter_failures(NodeId id) const;

  // Higher is better. It only breaks ties between nodes that the policy scores the same.
  std::int64_t preference(NodeId id) const;
  // No node's preference is above this.
  std::int64_t highest_preference() const;

 private:
  const Ledger* ledger_;
  const ObjectStore* object_store_;
  const Pod* pod_;
  VolumeFilter volumes_;
  AttachLimitFilter attachments_;
  TopologySpread spread_;
  PodAffinity affinity_;
  PlaceholderConstraints placeholders_;
};

}  // namespace kerf
