#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <tuple>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include "scheduler/index/booking_follower.h"

namespace kerf {

// Finds the nodes that have pods with a certain label. A label is indexed from the first time that
// a term asks for it.
class LabelIndex {
 public:
  LabelIndex(const Ledger& ledger, const BookingFollower& pods) : ledger_(&ledger), pods_(&pods) {}

  void count(Rank node, const IndexedPod& pod, int sign);

  // Every node that has a pod which the term selects, and perhaps others. REQUIRES: term.pods.
  NodeSet nodes_for(const PodAffinityTerm& term);

 private:
  // The hashes of a label and of a namespace, and a node. A collision only adds a node.
  using Entry = std::tuple<std::size_t, std::size_t, Rank>;

  void add_key(const std::string& key);
  void count(Rank node, const PodConstraints& pod, const Labels::Entry& label, int sign);
  // The nodes with pods that meet an In requirement. Absent if there are more than `most`.
  std::optional<NodeSet> nodes_meeting(const Requirement& requirement,
                                       const std::string& name_space, std::size_t most) const;

  const Ledger* ledger_;
  const BookingFollower* pods_;
  absl::flat_hash_set<std::string> keys_;
  absl::btree_map<Entry, int> pod_counts_;
};

}  // namespace kerf
