#include "scheduler/index/hold_index.h"

#include "base/containers.h"

namespace kerf {

HoldIndex::HoldIndex(const Ledger& ledger, const ObjectStore& object_store)
    : held_(ledger.nodes().none()) {
  for (const auto& [name, hold] : object_store.all<NodeHold>()) {
    ledger.work().add(1);
    const std::optional<NodeId> node = ledger.find_node(name);
    if (!node) continue;
    const Rank rank = ledger.nodes().rank_of(*node);
    held_.insert(rank);
    for (const std::string& gang : hold.gangs) {
      closed_by_gang_.try_emplace(gang, ledger.nodes().none()).first->second.insert(rank);
    }
  }
  for (auto& [gang, nodes] : closed_by_gang_) nodes = held_ - nodes;
}

const NodeSet* HoldIndex::closed_to(const PodConstraints& pod) const {
  if (pod.scheduling->lifespan == Lifespan::kPartOfNode) return nullptr;
  const NodeSet* own = find_or_null(closed_by_gang_, pod.scheduling->gang);
  return own != nullptr ? own : &held_;
}

}  // namespace kerf
