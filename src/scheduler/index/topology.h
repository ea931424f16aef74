#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/index/topology_sources.h"

namespace kerf {

// The cluster's trees of domains. It is valid until the ledger's layout or a topology object
// changes.
//
//   zone east ─┬─ block east/1 ─┬─ rack east/1/a ─ nodes
//              │                └─ rack east/1/b ─ nodes
//              └─ block east/2 ─── rack east/2/a ─ nodes
//
// A domain is known by its whole path, so each lies within one domain of every wider level. A node
// that lacks a wider level's label is under a branch of its own, whose name is empty there.
//
// There may be several trees. The main one guides the gangs that name no level.
class Topology {
 public:
  struct Level {
    std::vector<std::string> names;
    TopologyLevel domains;
  };
  // Each of these lies within those before it.
  using Nested = std::vector<const TopologyLevel*>;

  Topology(const Ledger& ledger, const ObjectStore& object_store, HyperNodeReader& hyper_nodes);

  // The main tree's levels, the widest first. Empty if the cluster has no tree.
  std::span<const Level> levels() const;

  // The narrowest of those that joins several nodes. Null if there is none.
  const TopologyLevel* racks() const;

  // The level of this name in the first tree that has one, or else the domains of the node label of
  // this name. The empty name stands for the whole cluster.
  const TopologyLevel& level(const std::string& name) const;
  // The levels under that one in its tree. The main tree is under the whole cluster.
  Nested levels_under(const std::string& name) const;
  // The level at which two nodes are in one domain only if they are in both of these.
  const TopologyLevel& intersection(const TopologyLevel& outer, const TopologyLevel& inner) const;

  // Sentences for the operator, about the topology objects.
  const std::vector<std::string>& problems() const { return problems_; }
  // The nodes with GPUs that lack some of the main tree's labels, each with a sentence.
  const std::vector<std::pair<NodeId, std::string>>& partly_labelled() const {
    return partly_labelled_;
  }

 private:
  void add_tree(const TreeSource& source);
  void find_partly_labelled(const TreeSource& source);
  // The named level and the narrower ones of its tree. Empty if no tree has it.
  std::span<const Level> from(const std::string& name) const;

  const Ledger* ledger_;
  std::vector<std::vector<Level>> trees_;
  std::vector<std::string> problems_;
  std::vector<std::pair<NodeId, std::string>> partly_labelled_;
  mutable std::map<std::pair<const TopologyLevel*, const TopologyLevel*>, TopologyLevel>
      intersections_;
};

}  // namespace kerf
