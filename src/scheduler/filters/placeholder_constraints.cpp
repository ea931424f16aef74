#include "scheduler/filters/placeholder_constraints.h"

#include <cstddef>
#include <vector>

#include "scheduler/filters/topology_spread.h"
#include "scheduler/index/pod_selection.h"

namespace kerf {
namespace {

// One more pod can raise only the skew of its own domain, so only the placeholders' domains may
// have to be closed.
void guard_spread(ClusterIndex& index, const Pod& pod, const PodIndex::Placeholders& group,
                  NodeSet& allowed) {
  const Affinity& affinity = *group.constraints->affinity;
  for (std::size_t i = 0; i < affinity.spread.size(); ++i) {
    const SpreadConstraint& rule = affinity.spread[i];
    if (!rule.required || !selects_pod(rule.term, *pod.constraints, index.object_store())) continue;
    // A booking has no tolerations. Counting tainted nodes too errs toward closing a domain.
    const auto counts = SpreadCounts::of(index, pod, rule, affinity, nullptr,
                                         SpreadCounts::Counted::kThoseThatStay);
    allowed -= group.by_spread_rule[i]->occupied() - counts.pods->at_most(counts.limit - 1);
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
