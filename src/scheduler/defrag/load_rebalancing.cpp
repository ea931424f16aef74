#include "scheduler/defrag/load_rebalancing.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "scheduler/filters/node_load.h"

namespace kerf {
namespace {

using BusyPod = std::pair<Load, PodId>;

std::vector<BusyPod> busiest_on(const Ledger& ledger, NodeId node, const NodeLoad& measured,
                                bool by_cpu) {
  std::vector<BusyPod> pods;
  for (const Booking& booking : ledger.bookings(node)) {
    const auto own = std::ranges::find(measured.pods, booking.constraints->uid, &PodLoad::uid);
    if (own != measured.pods.end() && own->load != Load()) {
      pods.emplace_back(own->load, booking.pod);
    }
  }
  std::ranges::stable_sort(pods, std::greater(), [by_cpu](const BusyPod& one) {
    return by_cpu ? one.first.cpu.count() : one.first.memory.count();
  });
  return pods;
}

}  // namespace

std::vector<LoadRebalance> rebalance_overloaded_nodes(const PlanningContext& planning,
                                                      MoveSimulator& simulator,
                                                      std::size_t most_moves) {
  const Ledger& ledger = planning.ledger();
  const LoadRules rules = planning.object_store().load_rules().value_or(LoadRules());
  const auto limit_of = [&](NodeId node) { return max_allowed_load(ledger.node(node), rules); };
  std::map<NodeId, Load> expected;
  ledger.for_each_node([&](NodeId node) {
    if (const auto load = expected_load(ledger, planning.object_store(), node, rules.statistic)) {
      expected[node] = *load;
    }
  });
  std::vector<LoadRebalance> rebalances;
  for (const NodeId node : ledger.nodes_in_order()) {
    const auto* measured = planning.object_store().find<NodeLoad>(ledger.node(node).name);
    if (measured == nullptr) continue;
    Load left = measured->of(rules.statistic);
    // The measurement still includes pods that have left since, so their load is subtracted.
    Load listed;
    for (const PodLoad& pod : measured->pods) listed += pod.load;
    const std::vector<BusyPod> pods =
        busiest_on(ledger, node, *measured, left.cpu > limit_of(node).cpu);
    for (const auto& [load, pod] : pods) listed = listed.less(load);
    left = left.less(listed);
    LoadRebalance rebalance{node};
    for (const BusyPod& pod : pods) {
      if (!left.exceeds(limit_of(node)) || most_moves == 0) break;
      const auto would_be_overloaded = [&](NodeId other) {
        return !expected.contains(other) || (expected[other] + pod.first).exceeds(limit_of(other));
      };
      if (!simulator.move({node, pod.second}, {.node = node, .other_nodes = would_be_overloaded},
                          1)) {
        continue;
      }
      rebalance.moves.push_back(simulator.moves().back());
      expected[rebalance.moves.back().to] += pod.first;
      left = left.less(pod.first);
      --most_moves;
    }
    if (!rebalance.moves.empty()) rebalances.push_back(std::move(rebalance));
  }
  return rebalances;
}

}  // namespace kerf
