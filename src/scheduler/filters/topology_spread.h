#pragma once

#include <cstdint>
#include <vector>

#include "scheduler/index/cluster_index.h"

namespace kerf {

// How many matching pods each domain of one topology spread constraint has.
struct SpreadCounts {
  // Which bookings are counted. A pod that is being deleted never is.
  enum class Counted : std::uint8_t {
    kPods,
    kPodsThatStay,   // Pods, without those that are being evicted.
    kThoseThatStay,  // Pods and placeholders, without the pods that are being evicted.
  };

  PodIndex::Counts pods;
  // The count up to which a domain is within maxSkew of the emptiest one.
  std::int64_t limit = 0;

  // Counts as `pod` sees the cluster. `rule` is one of the constraints of `affinity`. If
  // `tolerations` is null, no node is left out for its taints.
  static SpreadCounts of(ClusterIndex& index, const Pod& pod, const SpreadConstraint& rule,
                         const Affinity& affinity, const std::vector<Toleration>* tolerations,
                         Counted counted);
  // Counts for one of the pod's own constraints. The limit leaves room for the pod itself.
  static SpreadCounts of_own(ClusterIndex& index, const Pod& pod, const SpreadConstraint& rule,
                             Counted counted);

  // Whether the node's domain is within the limit.
  bool allows(Rank node) const;
};

// The filter for one pod's required topology spread constraints, like kube-scheduler's
// PodTopologySpread. It is valid until the ledger changes.
//
// The pod of a placeholder may or may not come, so the constraints must hold either way.
class TopologySpread {
 public:
  TopologySpread(ClusterIndex& index, const Pod& pod);

  bool allows(Rank node) const;

  bool has_constraints() const { return !counts_.empty(); }
  // Removes the nodes that fail the filter.
  void narrow(NodeSet& nodes) const;

 private:
  std::vector<SpreadCounts> counts_;
};

}  // namespace kerf
