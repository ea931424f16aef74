#include "scheduler/index/domain_counts.h"

namespace kerf {

void DomainCounts::add(Rank node, std::int64_t amount) {
  const std::optional<DomainId> id = level_->domain_of(node);
  if (!id) return;
  const Domain& domain = (*level_)[*id];
  std::int64_t& count = counts_[*id];
  if (count == 0) {
    domain.add_to(occupied_);
  } else if (Group& old = by_count_.at(count); --old.domains > 0) {
    domain.remove_from(old.nodes);
  } else {
    by_count_.erase(count);
  }
  count += amount;
  if (count == 0) {
    domain.remove_from(occupied_);
    counts_.erase(*id);
    return;
  }
  Group& group = by_count_[count];
  if (group.domains++ == 0) group.nodes = NodeSet(node_count_);
  domain.add_to(group.nodes);
}

std::optional<std::int64_t> DomainCounts::of(Rank node) const {
  const std::optional<DomainId> id = level_->domain_of(node);
  if (!id) return std::nullopt;
  return occupied_.contains(node) ? counts_.at(*id) : 0;
}

std::int64_t DomainCounts::least() const {
  return by_count_.empty() || counts_.size() < domain_count_ ? 0 : by_count_.begin()->first;
}

NodeSet DomainCounts::at_most(std::int64_t count) const {
  if (count < 0) return NodeSet(node_count_);
  NodeSet nodes = level_->labelled();
  for (auto above = by_count_.upper_bound(count); above != by_count_.end(); ++above) {
    nodes -= above->second.nodes;
  }
  return nodes;
}

}  // namespace kerf
