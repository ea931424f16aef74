#pragma once

#include "scheduler/filters/attach_limits.h"
#include "scheduler/filters/pod_affinity.h"
#include "scheduler/filters/topology_spread.h"
#include "scheduler/filters/volumes.h"

namespace kerf {

// Runs the filters for one pod's PodConstraints, like kube-scheduler's Filter plugins; the
// constructor does the work of PreFilter. Resources and taints are checked by fits() in shape.h. It
// is valid until the ledger or the ObjectStore changes.
class NodeFilter {
 public:
  NodeFilter(ClusterIndex& index, const Pod& pod);

  const VolumeFilter& volumes() const { return volumes_; }

  // The first filter that the node fails, if any. REQUIRES: !volumes().problem().
  std::optional<FilterFailure> filter_failure(NodeId id) const;

  // Every filter that the node fails. REQUIRES: !volumes().problem().
  std::vector<FilterFailure> filter_failures(NodeId id) const;

  // The nodes that are left once the indexes have ruled out all that they can, which may still fail
  // other filters. Absent if no indexed filter applies to the pod. REQUIRES: !volumes().problem().
  std::optional<NodeSet> candidates() const;

  // Whether candidates() could differ for another pod with the same affinity, and with the same
  // values of the labels that its affinity selects by.
  bool narrows_individually() const {
    return volumes_.has_claims() || allowed_by_placeholders_ || in_maintenance_ != nullptr ||
           held_ != nullptr || affinity_.is_selected_by_other_labels();
  }

 private:
  // Passes each filter that the node fails to `stops_at`, until that returns true.
  template <typename OnFailure>
  void run_filters(NodeId id, OnFailure stops_at) const;

  std::optional<FilterFailure> volume_failure(NodeId id) const;
  bool is_overloaded(NodeId id) const;

  bool placeholders_allow(Rank node) const {
    return !allowed_by_placeholders_ || allowed_by_placeholders_->contains(node);
  }

  bool is_in_maintenance(Rank node) const {
    return in_maintenance_ != nullptr && in_maintenance_->contains(node);
  }

  bool is_held(Rank node) const { return held_ != nullptr && held_->contains(node); }

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  const Pod* pod_;
  VolumeFilter volumes_;
  AttachLimitFilter attach_limits_;
  TopologySpread spread_;
  PodAffinity affinity_;
  std::optional<NodeSet> allowed_by_placeholders_;
  const NodeSet* in_maintenance_;  // Null if no window concerns the pod.
  const NodeSet* held_;            // Null if no node is held.
};

}  // namespace kerf
