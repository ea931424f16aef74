#include "scheduler/filters/node_load.h"

namespace kerf {

Load estimate_for(Load request, const PodConstraints& pod) {
  // These are the factors and defaults that Koordinator uses.
  const Load estimate = (request + pod.scheduling->tier_request).percent(85, 70);
  return {estimate.cpu > MilliCpu() ? estimate.cpu : MilliCpu(250),
          estimate.memory > Bytes() ? estimate.memory : kMebibyte * 200};
}

std::optional<Load> expected_load(const Ledger& ledger, const ObjectStore& object_store,
                                  NodeId node, Statistic statistic) {
  const auto* measured = object_store.find<NodeLoad>(ledger.node(node).name);
  if (measured == nullptr) return std::nullopt;
  Load load = measured->of(statistic);
  for (const Booking& booking : ledger.bookings(node)) {
    if (booking.constraints->scheduling->tier == Tier::kBatch) continue;  // Batch pods yield.
    // A tentative booking has no `since`.
    const bool is_new =
        booking.since == Millis() || booking.since + measured->window > measured->measured_at;
    const bool is_held =
        booking.state == BookingState::kReserved || booking.state == BookingState::kNominated;
    if (is_held || (booking.is_a_pod() && is_new)) {
      load += estimate_for({booking.cpu, booking.memory}, *booking.constraints);
    }
  }
  return load;
}

Load max_allowed_load(const Node& node, const LoadRules& rules) {
  return Load{node.cpu, node.memory}.percent(rules.cpu_percent, rules.memory_percent);
}

bool exceeds_load_limits(const Ledger& ledger, const ObjectStore& object_store, NodeId node,
                         const Pod& pod) {
  const std::optional<LoadRules>& rules = object_store.load_rules();
  if (!rules || pod.constraints->scheduling->lifespan == Lifespan::kPartOfNode) return false;
  const std::optional<Load> load = expected_load(ledger, object_store, node, rules->statistic);
  if (!load) return false;
  const Load limit = max_allowed_load(ledger.node(node), *rules);
  // The pod's estimate is capped at half the limit, or a pod that fills a node could run nowhere.
  const Load half = limit.percent(50, 50);
  const Load own = estimate_for({pod.request.cpu, pod.request.memory}, *pod.constraints);
  return (*load + own.less(own.less(half))).exceeds(limit);
}

}  // namespace kerf
