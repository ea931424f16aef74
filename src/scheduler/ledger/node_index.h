#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "model/pod_constraints.h"
#include "scheduler/ledger/node_state.h"
#include "scheduler/ledger/topology_level.h"

namespace kerf {

class Ledger;

// Finds nodes by their labels and taints without visiting each node. It describes one layout of a
// ledger; see Ledger::nodes(). A label is indexed when it is first asked for.
class NodeIndex {
 public:
  explicit NodeIndex(const Ledger& ledger);

  // False once the Ledger has been moved, since the index points to its old address.
  bool describes(const Ledger& ledger) const { return ledger_ == &ledger; }

  // All nodes, indexed by Rank.
  std::span<const NodeId> in_order() const { return in_order_; }
  Rank rank_of(NodeId node) const { return ranks_[node.index()]; }

  const NodeSet& all() const { return all_; }
  const NodeSet& without_gpus() const { return without_gpus_; }
  NodeSet none() const { return NodeSet(in_order_.size()); }
  NodeSet set_of(std::span<const NodeId> nodes) const;

  // The domains of the label `key`.
  const TopologyLevel& level(const std::string& key) const;

  // The level at which all nodes form one domain.
  const TopologyLevel& whole_cluster() const;

  NodeSet matching(const LabelSelector& selector) const;
  NodeSet matching(const NodeSelectorTerm& term) const;
  NodeSet matching_any(const std::vector<NodeSelectorTerm>& terms) const;
  // The nodes that a pod's node selector and required node affinity allow.
  NodeSet selected_by(const Affinity& affinity) const;

  // How the nodes' taints affect a pod with certain tolerations.
  struct Tolerance {
    NodeSet tolerated;  // The nodes without a NoSchedule or NoExecute taint that keeps the pod off.
    // The nodes, by how many of their PreferNoSchedule taints the pod does not tolerate.
    std::map<std::int64_t, NodeSet> by_soft_taints;
  };
  std::shared_ptr<const Tolerance> tolerance_of(const std::vector<Toleration>& tolerations) const;
  bool has_soft_taints() const { return has_soft_taints_; }

 private:
  static constexpr std::size_t kMaxTolerances = 256;

  NodeSet meeting(const Requirement& requirement) const;
  NodeSet named_as(const Requirement& requirement) const;

  const Ledger* ledger_;
  std::vector<NodeId> in_order_;
  std::vector<Rank> ranks_;  // Indexed by NodeId.
  NodeSet all_;
  NodeSet without_gpus_;
  bool has_soft_taints_ = false;
  mutable std::map<std::string, TopologyLevel> levels_;
  mutable std::optional<TopologyLevel> whole_cluster_;
  mutable LruCache<std::vector<Toleration>, const Tolerance> tolerances_{kMaxTolerances};
};

}  // namespace kerf
