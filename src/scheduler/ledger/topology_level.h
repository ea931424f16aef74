#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "scheduler/ledger/node_set.h"

namespace kerf {

// A domain's position in TopologyLevel::domains().
using DomainId = Id<struct DomainTag, std::uint32_t>;

// The nodes that have the same value of a label, such as those of one rack.
class Domain {
 public:
  Domain(std::string value, std::vector<Rank> ranks, std::size_t node_count);

  const std::string& value() const { return value_; }
  const std::vector<Rank>& ranks() const { return ranks_; }  // Ascending.

  void add_to(NodeSet& nodes) const;
  void remove_from(NodeSet& nodes) const;

 private:
  std::string value_;
  std::vector<Rank> ranks_;
  // Set for a domain that is so large that a NodeSet is faster to apply than `ranks_`.
  std::optional<NodeSet> as_set_;
};

// The division of the nodes into domains by one label. A node without the label is in no domain.
class TopologyLevel {
 public:
  // `values` has each node's value of the label, by Rank.
  explicit TopologyLevel(const std::vector<std::optional<std::string>>& values);

  const std::vector<Domain>& domains() const { return domains_; }  // Sorted by value.
  const Domain& operator[](DomainId id) const { return domains_[id.index()]; }
  std::optional<DomainId> domain_of(Rank rank) const {
    return labelled_.contains(rank) ? std::optional(domain_of_[rank]) : std::nullopt;
  }
  // Returns null if no node has this value.
  const Domain* find(const std::string& value) const;

  // The nodes that are in some domain.
  const NodeSet& labelled() const { return labelled_; }
  // Whether no domain has more than one node, as with the host name.
  bool is_per_node() const { return is_per_node_; }
  // How many domains have a node in `nodes`.
  std::size_t count_domains_in(const NodeSet& nodes) const;

 private:
  std::vector<Domain> domains_;
  std::vector<DomainId> domain_of_;  // Indexed by Rank.
  NodeSet labelled_;
  bool is_per_node_ = true;
};

}  // namespace kerf
