#pragma once

#include <cstdint>
#include <forward_list>
#include <memory>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scheduler/index/cluster_index.h"

namespace kerf {

// How far each node falls short of one pod's preferences: its preferred node affinity, its
// preferred pod affinity and anti-affinity, its ScheduleAnyway spread constraints, and the nodes'
// PreferNoSchedule taints. It is valid until the ledger changes.
//
// Each of those four kinds gives a node a penalty between zero and the weight that kube-scheduler's
// default profile gives that kind. A node's penalty is their sum.
class Preferences {
 public:
  // If this is false, all nodes have the same penalty.
  static bool exist_for(const NodeIndex& nodes, const Pod& pod);
  // Whether the pod has preferences of its own, whatever the nodes' taints.
  static bool are_stated_by(const Pod& pod);

  Preferences(ClusterIndex& index, const Pod& pod);

  std::int64_t penalty_of(Rank node) const;

  // Divides `nodes` into sets of equal penalty. Calls visit(set) for each, the lowest penalty
  // first, until that returns true.
  void for_each_tier(const NodeSet& nodes, absl::FunctionRef<bool(const NodeSet&)> visit) const;

 private:
  // The nodes that one preference gives the same penalty.
  struct Level {
    std::int64_t penalty = 0;
    const NodeSet* nodes = nullptr;
  };
  // Each node is in exactly one level of a preference.
  using Preference = std::vector<Level>;

  void add_soft_taints(const NodeIndex& nodes, const Pod& pod);
  void add_node_affinity(const NodeIndex& nodes, const Affinity& affinity);
  void add_pod_affinity(ClusterIndex& index, const Pod& pod);
  void add_spread(ClusterIndex& index, const Pod& pod);
  // Adds the preferences of one kind, scaled so that their highest penalties add up to `weight`.
  void add_kind(std::vector<Preference> preferences, std::int64_t weight);
  const NodeSet* keep(NodeSet nodes) { return &own_sets_.emplace_front(std::move(nodes)); }

  WorkCounter* work_;
  std::vector<Preference> preferences_;
  // These two own the sets that the levels point to.
  std::forward_list<NodeSet> own_sets_;
  std::vector<std::shared_ptr<const void>> indexed_sets_;
};

}  // namespace kerf
