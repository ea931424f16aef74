#include "scheduler/filters/placeholder_constraints.h"

#include <algorithm>

namespace kerf {

bool could_thwart(const Traits& pod, const Traits& stand_in, const Catalog& catalog) {
  const Affinity& rules = *stand_in.affinity;
  const auto counts_it = [&](const SpreadRule& rule) {
    return rule.required && selects_pod(rule.term, pod, catalog);
  };
  return std::ranges::any_of(rules.spread, counts_it) ||
         (!rules.near.empty() && all_select_pod(rules.near, pod, catalog));
}

StandInConstraints::StandInConstraints(const Ledger& ledger, const Catalog& catalog,
                                       const Pod& pod) {
  std::vector<Group> groups;
  for (const auto& [node, count] : ledger.guarded_nodes()) {
    for (const Booking& booking : ledger.bookings(node)) {
      if (!booking.is_a_stand_in() || !could_thwart(*pod.traits, *booking.traits, catalog) ||
          !is_present_for(pod, booking)) {
        continue;
      }
      auto group = std::ranges::find_if(groups, [&booking](const Group& one) {
        return one.traits->affinity == booking.traits->affinity;
      });
      if (group == groups.end()) group = groups.insert(group, Group{&*booking.traits});
      group->nodes.push_back(node);
    }
  }
  for (const Group& group : groups) {
    guard_spread(ledger, catalog, pod, group);
    guard_affinity(ledger, catalog, pod, group);
  }
}

// One more pod can raise only the skew of its own domain, so only the stand-ins' domains may close.
void StandInConstraints::guard_spread(const Ledger& ledger, const Catalog& catalog, const Pod& pod,
                                      const Group& group) {
  const Affinity& affinity = *group.traits->affinity;
  const auto will_be_there = [&pod](const Booking& other) {
    return other.tenure != Tenure::kLeaving && is_present_for(pod, other);
  };
  for (const SpreadRule& rule : affinity.spread) {
    if (!rule.required || !selects_pod(rule.term, *pod.traits, catalog)) continue;
    // A booking has no tolerations. Counting tainted nodes too errs toward closing a domain.
    const auto tally = SpreadTally::of(ledger, catalog, rule, affinity, nullptr, will_be_there);
    Domains& closed = closed_.emplace_back(rule.term.topology_key);
    for (const NodeId node : group.nodes) {
      if (!tally.allows(ledger.node(node), 1)) closed.add(ledger.node(node), 1);
    }
  }
}

// The first pod of a group may go anywhere, and the others have to join it. So while stand-ins are
// all that a group has, no other pod may start it elsewhere.
void StandInConstraints::guard_affinity(const Ledger& ledger, const Catalog& catalog,
                                        const Pod& pod, const Group& group) {
  const std::vector<PodTerm>& terms = group.traits->affinity->near;
  if (terms.empty() || !all_select_pod(terms, *pod.traits, catalog) ||
      !all_select_pod(terms, *group.traits, catalog)) {
    return;
  }
  const auto is_a_member = [&](const Booking& other) {
    return other.is_a_pod() && other.tenure != Tenure::kLeaving &&
           all_select_pod(terms, *other.traits, catalog);
  };
  bool has_started = false;
  ledger.for_each_node([&](NodeId node) {
    has_started = has_started || count_bookings(ledger, node, is_a_member) > 0;
  });
  if (has_started) return;
  for (const PodTerm& term : terms) {
    Domains& required = required_.emplace_back(term.topology_key);
    for (const NodeId node : group.nodes) required.add(ledger.node(node), 1);
  }
}

bool StandInConstraints::allow(const Node& node) const {
  // A pod on a node without the label is in no domain, and so starts no group.
  return std::ranges::none_of(closed_, [&node](const Domains& one) { return one.of(node) > 0; }) &&
         std::ranges::none_of(required_, [&node](const Domains& one) { return one.of(node) == 0; });
}

}  // namespace kerf
