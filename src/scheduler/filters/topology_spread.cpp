#include "scheduler/filters/topology_spread.h"

#include <algorithm>

#include "scheduler/filters/node_rules.h"

namespace kerf {
namespace {

// A node that lacks the topology key of one constraint is in no domain of the others either.
bool is_in_a_domain(const SpreadConstraint& rule, const Affinity& affinity,
                    const std::vector<Toleration>* tolerations, const Node& node) {
  const auto has_key = [&](const SpreadConstraint& other) {
    return other.required != rule.required || node.labels.find(other.term.topology_key) != nullptr;
  };
  return std::ranges::all_of(affinity.spread, has_key) &&
         (!rule.only_selected_nodes || selects_node(affinity, node)) &&
         (!rule.only_tolerated_nodes || tolerations == nullptr ||
          tolerates_all(*tolerations, node.taints));
}

}  // namespace

SpreadCounts SpreadCounts::of(const Ledger& ledger, const ObjectStore& object_store,
                              const SpreadConstraint& rule, const Affinity& affinity,
                              const std::vector<Toleration>* tolerations,
                              const std::function<bool(const Booking&)>& present) {
  SpreadCounts counts{&rule, DomainCounts(rule.term.topology_key)};
  // kube-scheduler counts no pod for an empty selector, although it selects all.
  const bool counts_any = rule.term.pods && !rule.term.pods->requirements.empty();
  const auto is_counted = [&](const Booking& other) {
    return counts_any && !other.constraints->terminating &&
           selects_pod(rule.term, *other.constraints, object_store) && present(other);
  };
  ledger.for_each_node([&](NodeId id) {
    if (!is_in_a_domain(rule, affinity, tolerations, ledger.node(id))) return;
    counts.pods.add(ledger.node(id), count_bookings(ledger, id, is_counted));
  });
  if (counts.pods.size() > 0 && std::cmp_greater_equal(counts.pods.size(), rule.min_domains)) {
    counts.fewest = counts.pods.least();
  }
  return counts;
}

bool SpreadCounts::allows(const Node& node, std::int64_t more) const {
  const auto there = pods.of(node);
  return there && *there + more - fewest <= rule->max_skew;
}

TopologySpread::TopologySpread(const Ledger& ledger, const ObjectStore& object_store,
                               const Pod& pod) {
  const Affinity& affinity = *pod.constraints->affinity;
  for (const SpreadConstraint& rule : affinity.spread) {
    const auto add = [&](const std::function<bool(const Booking&)>& present) {
      entries_.push_back({SpreadCounts::of(ledger, object_store, rule, affinity,
                                           &pod.request.tolerations, present),
                          selects_pod(rule.term, *pod.constraints, object_store) ? 1 : 0});
    };
    add(&Booking::is_a_pod);
    if (rule.required && ledger.has_placeholders()) {
      add([&pod](const Booking& other) { return is_present_for(pod, other); });
    }
  }
}

bool TopologySpread::allows(const Node& node) const {
  return std::ranges::all_of(entries_, [&node](const Entry& entry) {
    return !entry.counts.rule->required || entry.counts.allows(node, entry.itself);
  });
}

std::int64_t TopologySpread::preferred_skew(const Node& node) const {
  constexpr std::int64_t kOutsideEveryDomain = 1000;
  std::int64_t sum = 0;
  for (const auto& [counts, itself] : entries_) {
    if (counts.rule->required) continue;
    const auto pods = counts.pods.of(node);
    sum += pods ? std::max<std::int64_t>(*pods - counts.fewest, 0) : kOutsideEveryDomain;
  }
  return sum;
}

}  // namespace kerf
