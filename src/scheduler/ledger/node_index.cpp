#include "scheduler/ledger/node_index.h"

#include <algorithm>
#include <optional>

#include "base/containers.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

NodeIndex::NodeIndex(const Ledger& ledger)
    : ledger_(&ledger),
      in_order_(ledger.nodes_in_order()),
      ranks_(ledger.node_id_limit()),
      all_(none()),
      without_gpus_(none()) {
  for (Rank rank = 0; rank < in_order_.size(); ++rank) {
    ranks_[in_order_[rank].index()] = rank;
    all_.insert(rank);
    if (ledger.node(in_order_[rank]).gpus.empty()) without_gpus_.insert(rank);
    has_soft_taints_ |= !ledger.node(in_order_[rank]).soft_taints.empty();
  }
}

NodeSet NodeIndex::set_of(std::span<const NodeId> nodes) const {
  NodeSet set = none();
  for (const NodeId node : nodes) set.insert(rank_of(node));
  return set;
}

const TopologyLevel& NodeIndex::level(const std::string& key) const {
  if (const TopologyLevel* known = find_or_null(levels_, key)) return *known;
  ledger_->work().add(4 * in_order_.size());
  std::vector<std::optional<std::string>> values(in_order_.size());
  for (Rank rank = 0; rank < values.size(); ++rank) {
    const std::string* value = ledger_->node(in_order_[rank]).labels.find(key);
    if (value != nullptr) values[rank] = *value;
  }
  return levels_.try_emplace(key, values).first->second;
}

const TopologyLevel& NodeIndex::whole_cluster() const {
  if (!whole_cluster_) {
    whole_cluster_.emplace(std::vector<std::optional<std::string>>(in_order_.size(), ""));
  }
  return *whole_cluster_;
}

NodeSet NodeIndex::meeting(const Requirement& requirement) const {
  using enum Requirement::Operator;
  const TopologyLevel& by_value = level(requirement.key);
  if (requirement.op == kExists) return by_value.labelled();
  if (requirement.op == kDoesNotExist) return all_ - by_value.labelled();
  NodeSet nodes = none();
  if (requirement.op == kIn || requirement.op == kNotIn) {
    for (const std::string& value : requirement.values) {
      if (const Domain* domain = by_value.find(value)) domain->add_to(nodes);
    }
    return requirement.op == kIn ? nodes : all_ - nodes;
  }
  ledger_->work().add(by_value.domains().size());
  for (const Domain& domain : by_value.domains()) {
    if (requirement.is_met_by(&domain.value())) domain.add_to(nodes);
  }
  return nodes;
}

NodeSet NodeIndex::named_as(const Requirement& requirement) const {
  // Only the nodes that the requirement lists can differ from a node with any other name.
  const std::string other_name;
  NodeSet nodes = requirement.is_met_by(&other_name) ? all_ : none();
  for (const std::string& name : requirement.values) {
    const std::optional<NodeId> node = ledger_->find_node(name);
    if (!node) continue;
    if (requirement.is_met_by(&name)) {
      nodes.insert(rank_of(*node));
    } else {
      nodes.erase(rank_of(*node));
    }
  }
  return nodes;
}

NodeSet NodeIndex::matching(const LabelSelector& selector) const {
  NodeSet nodes = all_;
  for (const Requirement& requirement : selector.requirements) nodes &= meeting(requirement);
  return nodes;
}

NodeSet NodeIndex::matching(const NodeSelectorTerm& term) const {
  if (term.labels.requirements.empty() && term.name.empty()) return none();
  NodeSet nodes = matching(term.labels);
  for (const Requirement& requirement : term.name) nodes &= named_as(requirement);
  return nodes;
}

NodeSet NodeIndex::matching_any(const std::vector<NodeSelectorTerm>& terms) const {
  NodeSet nodes = none();
  for (const NodeSelectorTerm& term : terms) nodes |= matching(term);
  return nodes;
}

NodeSet NodeIndex::selected_by(const Affinity& affinity) const {
  NodeSet nodes = matching(affinity.node_selector);
  if (affinity.node_terms) nodes &= matching_any(*affinity.node_terms);
  return nodes;
}

std::shared_ptr<const NodeIndex::Tolerance> NodeIndex::tolerance_of(
    const std::vector<Toleration>& tolerations) const {
  return tolerances_.get(tolerations, [&] {
    ledger_->work().add(in_order_.size());
    auto tolerance = std::make_shared<Tolerance>(none());
    const auto is_untolerated = [&](const Taint& taint) {
      return !tolerates_all(tolerations, {&taint, 1});
    };
    for (Rank rank = 0; rank < in_order_.size(); ++rank) {
      const Node& node = ledger_->node(in_order_[rank]);
      if (tolerates_all(tolerations, node.taints)) tolerance->tolerated.insert(rank);
      const std::int64_t soft_taints = std::ranges::count_if(node.soft_taints, is_untolerated);
      tolerance->by_soft_taints.try_emplace(soft_taints, in_order_.size())
          .first->second.insert(rank);
    }
    return tolerance;
  });
}

}  // namespace kerf
