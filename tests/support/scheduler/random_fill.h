#pragma once

#include <vector>

#include "scheduler/ledger/transaction.h"
#include "support/scheduler/arbitrary.h"
#include "support/scheduler/builders.h"

namespace kerf::test {

// For use inside a property. Places up to `most` random pods on random nodes that they fit,
// numbered from `next_pod`.
inline void PlaceAnyPods(const Ledger& ledger, Transaction& transaction, int most,
                         std::size_t& next_pod) {
  const std::vector<NodeId> nodes = ledger.nodes_in_order();
  for (int left = Between(0, most); left > 0; --left) {
    const NodeId node = AnyOf(nodes);
    const Shape shape = ledger.shape_of(AnyRequest());
    if (!fits(ledger.state(node), shape)) continue;
    const NodeState& state = ledger.state(node);
    transaction.place(node, BookingOf(next_pod++, shape, state, tightest_gpus(state, shape)));
  }
}

// For use inside a property. Returns a ledger of random nodes, partly filled.
inline Ledger AnyLedger(std::size_t& next_pod) {
  Ledger ledger(NodeOrder::kAsAdded);
  for (Node& node : AnyNodes()) ledger.put_node(std::move(node));
  {
    Transaction transaction(ledger);
    PlaceAnyPods(ledger, transaction, 40, next_pod);
    transaction.commit();
  }
  return ledger;
}

}  // namespace kerf::test
