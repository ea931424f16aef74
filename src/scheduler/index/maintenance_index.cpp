#include "scheduler/index/maintenance_index.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>

namespace kerf {

NodeSet nodes_of(const MaintenanceWindow& window, const Ledger& ledger) {
  const NodeIndex& index = ledger.nodes();
  NodeSet nodes = window.node_selector
                      ? index.selected_by(Affinity{.node_selector = *window.node_selector})
                      : index.none();
  for (const std::string& name : window.nodes) {
    if (const auto node = ledger.find_node(name)) nodes.insert(index.rank_of(*node));
  }
  return nodes;
}

MaintenanceIndex::MaintenanceIndex(const Ledger& ledger, const ObjectStore& object_store,
                                   Millis now) {
  std::map<Millis, NodeSet> by_start;
  for (const auto& [name, window] : object_store.all<MaintenanceWindow>()) {
    if (window.is_over(now)) continue;
    ledger.work().add(1 + window.nodes.size());
    if (window.end) first_end_ = std::min(*window.end, first_end_.value_or(*window.end));
    by_start.try_emplace(window.start, ledger.nodes().none()).first->second |=
        nodes_of(window, ledger);
  }
  for (auto& [start, nodes] : by_start) {
    if (!closed_from_.empty()) nodes |= closed_from_.back().second;
    closed_from_.emplace_back(start, std::move(nodes));
  }
}

const NodeSet* MaintenanceIndex::closed_to(const PodConstraints& pod, Millis now) const {
  const SchedulingPolicy& scheduling = *pod.scheduling;
  if (scheduling.lifespan == Lifespan::kPartOfNode) return nullptr;
  Millis end{std::numeric_limits<std::int64_t>::max()};
  if (scheduling.reservation) end = scheduling.reservation->expires.value_or(end);
  if (scheduling.run_time) end = now + *scheduling.run_time;
  const auto later = std::ranges::partition_point(
      closed_from_, [&](const auto& window) { return window.first < end || window.first <= now; });
  return later != closed_from_.begin() ? &std::prev(later)->second : nullptr;
}

}  // namespace kerf
