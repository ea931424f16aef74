#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include <absl/container/flat_hash_map.h>

#include "scheduler/ledger/topology_level.h"

namespace kerf {

// A count of pods for each domain of one topology level. It also groups the nodes by the count of
// their domain, so that a filter can rule out all nodes with a certain count at once.
class DomainCounts {
 public:
  // The nodes of all domains that have the same count.
  struct Group {
    NodeSet nodes;
    std::size_t domains = 0;
  };

  // `domain_count` is how many domains least() considers. Pods are added only to those.
  DomainCounts(const TopologyLevel& level, std::size_t node_count, std::size_t domain_count)
      : level_(&level),
        node_count_(node_count),
        domain_count_(domain_count),
        occupied_(node_count) {}

  // Adds to the count of the node's domain. Does nothing for a node without the label.
  void add(Rank node, std::int64_t amount);

  const TopologyLevel& level() const { return *level_; }
  // The count of the node's domain. Absent for a node without the label.
  std::optional<std::int64_t> of(Rank node) const;

  std::size_t domain_count() const { return domain_count_; }
  std::int64_t least() const;
  std::int64_t most() const { return by_count_.empty() ? 0 : by_count_.rbegin()->first; }

  // The nodes of the domains whose count is above zero, together and by count.
  const NodeSet& occupied() const { return occupied_; }
  const std::map<std::int64_t, Group>& by_count() const { return by_count_; }
  // The nodes of the domains whose count is at most `count`.
  NodeSet at_most(std::int64_t count) const;

 private:
  const TopologyLevel* level_;
  std::size_t node_count_;
  std::size_t domain_count_;
  absl::flat_hash_map<DomainId, std::int64_t> counts_;  // Leaves out zeros.
  NodeSet occupied_;
  std::map<std::int64_t, Group> by_count_;
};

}  // namespace kerf
