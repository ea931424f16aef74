#pragma once

#include "scheduler/filters/attach_limits.h"
#include "scheduler/filters/placeholder_constraints.h"
#include "scheduler/filters/pod_affinity.h"
#include "scheduler/filters/topology_spread.h"
#include "scheduler/filters/volumes.h"

namespace kerf {

// Runs the filters for one pod's PodConstraints, like kube-scheduler's Filter plugins; the
// constructor does the work of PreFilter. Resources and taints are checked by fits() in shape.h. It
// is valid until the ledger or the ObjectStore changes.
class NodeFilter {
 public:
  NodeFilter(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  const VolumeFilter& volumes() const { return volumes_; }

  // The first filter that the node fails, if any. REQUIRES: !volumes().problem().
  std::optional<FilterFailure> filter_failure(NodeId id) const;

  // Every filter that the node fails. REQUIRES: !volumes().problem().
  std::vector<FilterFailure> filter_failures(NodeId id) const;

  // How well the node meets the pod's preferred constraints; higher is better. It only breaks ties
  // between nodes that the scoring policy scores the same.
  std::int64_t preference(NodeId id) const;
  // An upper bound on preference() over all nodes.
  std::int64_t highest_preference() const;

 private:
  const Ledger* ledger_;
  const ObjectStore* object_store_;
  const Pod* pod_;
  VolumeFilter volumes_;
  AttachLimitFilter attach_limits_;
  TopologySpread spread_;
  PodAffinity affinity_;
  PlaceholderConstraints placeholders_;
};

}  // namespace kerf
