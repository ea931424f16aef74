#include "scheduler/filters/placeholder_constraints.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "scheduler/filters/spread_domains.h"
#include "scheduler/filters/topology_spread.h"
#include "scheduler/index/pod_selection.h"

namespace kerf {
namespace {

// The nodes on which one more pod would keep the skew within its maximum. `all` counts the
// placeholders and `pods` does not. A placeholder in another domain may never become a pod, so it
// does not raise the lowest count. Only the domains of the nodes in `counted` are compared.
NodeSet with_room_for_one_more(const SpreadConstraint& rule, const SpreadCounts& all,
                               const SpreadCounts& pods, const NodeSet& counted) {
  NodeSet open = all.pods->at_most(pods.limit - 1);
  // The emptiest domain is compared with the others, and not with itself.
  const NodeSet emptiest = pods.pods->at_most(pods.pods->least()) & counted;
  if (emptiest.empty() || std::cmp_less(pods.pods->domain_count(), rule.min_domains)) return open;
  const Rank node = emptiest.ranks().front();
  const Domain& domain = pods.pods->level()[*pods.pods->level().domain_of(node)];
  NodeSet too_far_below = pods.pods->at_most(*all.pods->of(node) - rule.max_skew) & counted;
  domain.remove_from(too_far_below);
  if (too_far_below.empty()) domain.add_to(open);
  return open;
}

// One more pod can raise only the skew of its own domain, so only the placeholders' domains may
// have to be closed.
void guard_spread(ClusterIndex& index, const Pod& pod, const PodIndex::Placeholders& group,
                  NodeSet& allowed) {
  const Affinity& affinity = *group.constraints->affinity;
  for (std::size_t i = 0; i < affinity.spread.size(); ++i) {
    const SpreadConstraint& rule = affinity.spread[i];
    if (!rule.required || !selects_pod(rule.term, *pod.constraints, index.object_store())) continue;
    // A booking has no tolerations. Counting tainted nodes too errs toward closing a domain.
    using enum SpreadCounts::Counted;
    const auto all = SpreadCounts::of(index, pod, rule, affinity, nullptr, kThoseThatStay);
    const auto pods = SpreadCounts::of(index, pod, rule, affinity, nullptr, kPodsThatStay);
    const NodeSet counted = nodes_in_domains(index.nodes(), rule, affinity, nullptr);
    allowed -=
        group.by_spread_rule[i]->occupied() - with_room_for_one_more(rule, all, pods, counted);
  }
}

// Of pods with affinity to each other, the first may go anywhere and the others have to join it. So
// while such a group has only placeholders, no other pod of it may be placed elsewhere. A pod
// that is nominated already is exempt, since the placeholder may have come after it.
void guard_affinity(ClusterIndex& index, const Pod& pod, const PodIndex::Placeholders& group,
                    NodeSet& allowed) {
  const std::vector<PodAffinityTerm>& terms = group.constraints->affinity->pod_affinity;
  if (terms.empty() || !pod.nominated_node.empty() ||
      !all_select_pod(terms, *pod.constraints, index.object_store()) ||
      !all_select_pod(terms, *group.constraints, index.object_store())) {
    return;
  }
  const PodQuery members{.terms = terms, .without_evicted = true};
  if (index.pods().count(members, pod)->most() > 0) return;
  for (const PodIndex::Counts& placeholders : group.by_affinity_term) {
    allowed &= placeholders->occupied();
  }
}

}  // namespace

std::optional<NodeSet> nodes_that_placeholders_allow(ClusterIndex& index, const Pod& pod) {
  std::optional<NodeSet> allowed;
  if (!index.ledger().has_constrained_placeholders()) return allowed;
  for (const PodIndex::Placeholders& group : index.pods().constrained_placeholders(pod)) {
    if (!allowed) allowed = index.nodes().all();
    guard_spread(index, pod, group, *allowed);
    guard_affinity(index, pod, group, *allowed);
  }
  return allowed;
}

}  // namespace kerf
