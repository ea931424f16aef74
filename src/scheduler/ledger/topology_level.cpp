#include "scheduler/ledger/topology_level.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <absl/container/btree_map.h>

namespace kerf {

Domain::Domain(std::string value, std::vector<Rank> ranks, std::size_t node_count)
    : value_(std::move(value)), ranks_(std::move(ranks)) {
  if (ranks_.size() <= 1 + (node_count / NodeSet::kWordBits)) return;
  as_set_.emplace(node_count);
  for (const Rank rank : ranks_) as_set_->insert(rank);
}

void Domain::add_to(NodeSet& nodes) const {
  if (as_set_) {
    nodes |= *as_set_;
    return;
  }
  for (const Rank rank : ranks_) nodes.insert(rank);
}

void Domain::remove_from(NodeSet& nodes) const {
  if (as_set_) {
    nodes -= *as_set_;
    return;
  }
  for (const Rank rank : ranks_) nodes.erase(rank);
}

TopologyLevel::TopologyLevel(const std::vector<std::optional<std::string>>& values)
    : labelled_(values.size()) {
  absl::btree_map<std::string_view, std::vector<Rank>> by_value;
  for (Rank rank = 0; rank < values.size(); ++rank) {
    if (values[rank]) by_value[*values[rank]].push_back(rank);
  }
  if (!by_value.empty()) domain_of_.resize(values.size());
  domains_.reserve(by_value.size());
  for (auto& [value, ranks] : by_value) {
    for (const Rank rank : ranks) domain_of_[rank] = DomainId(domains_.size());
    is_per_node_ &= ranks.size() == 1;
    domains_.emplace_back(std::string(value), std::move(ranks), values.size()).add_to(labelled_);
  }
}

const Domain* TopologyLevel::find(const std::string& value) const {
  const auto found = std::ranges::lower_bound(domains_, value, {}, &Domain::value);
  return found != domains_.end() && found->value() == value ? &*found : nullptr;
}

std::size_t TopologyLevel::count_domains_in(const NodeSet& nodes) const {
  if (is_per_node_) return (nodes & labelled_).size();
  const auto is_in_nodes = [&nodes](Rank rank) { return nodes.contains(rank); };
  return static_cast<std::size_t>(std::ranges::count_if(domains_, [&](const Domain& domain) {
    return std::ranges::any_of(domain.ranks(), is_in_nodes);
  }));
}

}  // namespace kerf
