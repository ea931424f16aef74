#include "scheduler/filters/placeholder_constraints.h"

#include <algorithm>

namespace kerf {

bool could_violate(const PodConstraints& pod, const PodConstraints& placeholder,
                   const ObjectStore& object_store) {
  const Affinity& rules = *placeholder.affinity;
  return required_spread_counts(rules, pod, object_store) ||
         (!rules.pod_affinity.empty() && all_select_pod(rules.pod_affinity, pod, object_store));
}

PlaceholderConstraints::PlaceholderConstraints(const Ledger& ledger,
                                               const ObjectStore& object_store, const Pod& pod) {
  std::vector<Group> groups;
  for (const auto& [node, count] : ledger.constrained_placeholder_nodes()) {
    for (const Booking& booking : ledger.bookings(node)) {
      if (!booking.is_a_placeholder() ||
          !could_violate(*pod.constraints, *booking.constraints, object_store) ||
          !is_present_for(pod, booking)) {
        continue;
      }
      auto group = std::ranges::find_if(groups, [&booking](const Group& one) {
        return one.constraints->affinity == booking.constraints->affinity;
      });
      if (group == groups.end()) group = groups.insert(group, Group{&*booking.constraints});
      group->nodes.push_back(node);
    }
  }
  for (const Group& group : groups) {
    guard_spread(ledger, object_store, pod, group);
    guard_affinity(ledger, object_store, pod, group);
  }
}

// One more pod can raise only the skew of its own domain, so only the placeholders' domains may
// have to be closed.
void PlaceholderConstraints::guard_spread(const Ledger& ledger, const ObjectStore& object_store,
                                          const Pod& pod, const Group& group) {
  const Affinity& affinity = *group.constraints->affinity;
  const auto will_be_there = [&pod](const Booking& other) {
    return other.state != BookingState::kTerminating && is_present_for(pod, other);
  };
  for (const SpreadConstraint& rule : affinity.spread) {
    if (!rule.required || !selects_pod(rule.term, *pod.constraints, object_store)) continue;
    // A booking has no tolerations. Counting tainted nodes too errs toward closing a domain.
    const auto counts =
        SpreadCounts::of(ledger, object_store, rule, affinity, nullptr, will_be_there);
    DomainCounts& closed = closed_.emplace_back(rule.term.topology_key);
    for (const NodeId node : group.nodes) {
      if (!counts.allows(ledger.node(node), 1)) closed.add(ledger.node(node), 1);
    }
  }
}

// Of pods with affinity to each other, the first may go anywhere and the others have to join it. So
// while such a group has only placeholders, no other pod of it may be placed elsewhere.
void PlaceholderConstraints::guard_affinity(const Ledger& ledger, const ObjectStore& object_store,
                                            const Pod& pod, const Group& group) {
  const std::vector<PodAffinityTerm>& terms = group.constraints->affinity->pod_affinity;
  if (terms.empty() || !all_select_pod(terms, *pod.constraints, object_store) ||
      !all_select_pod(terms, *group.constraints, object_store)) {
    return;
  }
  const auto is_a_member = [&](const Booking& other) {
    return other.is_a_pod() && other.state != BookingState::kTerminating &&
           all_select_pod(terms, *other.constraints, object_store);
  };
  bool has_started = false;
  ledger.for_each_node([&](NodeId node) {
    has_started = has_started || count_bookings(ledger, node, is_a_member) > 0;
  });
  if (has_started) return;
  for (const PodAffinityTerm& term : terms) {
    DomainCounts& required = required_.emplace_back(term.topology_key);
    for (const NodeId node : group.nodes) required.add(ledger.node(node), 1);
  }
}

bool PlaceholderConstraints::allow(const Node& node) const {
  // A pod on a node without the label is in no domain, and so starts no group.
  return std::ranges::none_of(closed_,
                              [&node](const DomainCounts& one) { return one.of(node) > 0; }) &&
         std::ranges::none_of(required_,
                              [&node](const DomainCounts& one) { return one.of(node) == 0; });
}

}  // namespace kerf
