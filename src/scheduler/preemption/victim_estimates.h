#pragma once

#include <utility>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include "base/containers.h"
#include "scheduler/preemption/victim_set.h"

namespace kerf {

// For one request, what it would cost to make room on each node. The nodes are kept sorted by that
// cost, and a node is estimated again only after it has changed. The estimates are valid until the
// ledger's layout changes.
//
// An estimate is a lower bound. That is safe, because a search computes the real cost before it
// uses a node.
class VictimEstimates {
 public:
  using Entry = std::pair<DisruptionCost, Rank>;

  VictimEstimates(const Ledger& ledger, const Request& request);

  // Brings the estimates of `nodes` up to date, with the costs of `victims`, which must have taken
  // no victim. Returns false if `budget` was spent first; the next call then goes on from there.
  // `budget` may be null.
  bool refresh(const NodeSet& nodes, VictimSet& victims, const WorkBudget* budget);

  // Makes the next refresh() estimate the node again.
  void mark_stale(Rank node) { stale_.insert(node); }

  // Returns null if no evictions would make room on the node.
  const DisruptionCost* of(Rank node) const { return find_or_null(by_rank_, node); }

  // Lists some nodes that have an estimate, the cheapest first. It is valid until the next
  // refresh().
  class Cursor {
   public:
    // If `with_victims` is not null, a node outside it is listed only if no running pod has to
    // leave.
    Cursor(const VictimEstimates& estimates, NodeSet nodes, const NodeSet* with_victims);

    // Returns null at the end.
    const Entry* peek();
    void pop();

   private:
    bool is_listed(const Entry& entry) const;

    NodeSet nodes_;
    const NodeSet* with_victims_;
    // A few nodes are sorted here, the cheapest last. Otherwise the cursor walks through all
    // estimates.
    std::vector<Entry> few_;
    absl::btree_set<Entry>::const_iterator next_;
    absl::btree_set<Entry>::const_iterator end_;
  };

 private:
  const Ledger* ledger_;
  Shape shape_;
  ChangeLog<NodeId>::Version seen_;
  NodeSet stale_;
  absl::flat_hash_map<Rank, DisruptionCost> by_rank_;
  absl::btree_set<Entry> cheapest_first_;
};

}  // namespace kerf
