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
  NodeFilter(const Ledger& ledger, const Catalog& catalog, const Pod& pod);

  const Volumes& volumes() const { return volumes_; }

  // REQUIRES: !volumes().problem().
  std::optional<Obstacle> obstacle(NodeId id) const;

  // The same, but one for each of its kinds of constraint that is in the way.
  std::vector<Obstacle> obstacles(NodeId id) const;

  // Higher is better. It only breaks ties between nodes that the policy scores the same.
  std::int64_t preference(NodeId id) const;
  // No node's preference is above this.
  std::int64_t highest_preference() const;

 private:
  const Ledger* ledger_;
  const Catalog* catalog_;
  const Pod* pod_;
  Volumes volumes_;
  Attachments attachments_;
  TopologySpread spread_;
  PodAffinity affinity_;
  StandInConstraints stand_ins_;
};

}  // namespace kerf
