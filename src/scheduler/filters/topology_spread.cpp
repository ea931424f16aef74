#include "scheduler/filters/topology_spread.h"

#include <algorithm>
#include <utility>

#include "scheduler/filters/spread_domains.h"
#include "scheduler/index/pod_selection.h"

namespace kerf {

SpreadCounts SpreadCounts::of(ClusterIndex& index, const Pod& pod, const SpreadConstraint& rule,
                              const Affinity& affinity, const std::vector<Toleration>* tolerations,
                              Counted counted) {
  PodQuery query{.terms = {rule.term},
                 .topology_key = rule.term.topology_key,
                 .with_placeholders = counted == Counted::kThoseThatStay,
                 .without_deleted = true,
                 .without_evicted = counted != Counted::kPods,
                 .nodes = nodes_in_domains(index.nodes(), rule, affinity, tolerations)};
  // kube-scheduler counts no pod for an empty selector, although it selects all.
  if (rule.term.pods && rule.term.pods->requirements.empty()) query.terms.front().pods.reset();
  SpreadCounts counts{index.pods().count(std::move(query), pod), rule.max_skew};
  if (std::cmp_greater_equal(counts.pods->domain_count(), rule.min_domains)) {
    counts.limit += counts.pods->least();
  }
  return counts;
}

SpreadCounts SpreadCounts::of_own(ClusterIndex& index, const Pod& pod, const SpreadConstraint& rule,
                                  Counted counted) {
  SpreadCounts counts =
      of(index, pod, rule, *pod.constraints->affinity, &pod.request.tolerations, counted);
  if (selects_pod(rule.term, *pod.constraints, index.object_store())) --counts.limit;
  return counts;
}

bool SpreadCounts::allows(Rank node) const {
  const auto there = pods->of(node);
  return there && *there <= limit;
}

TopologySpread::TopologySpread(ClusterIndex& index, const Pod& pod) {
  using enum SpreadCounts::Counted;
  for (const SpreadConstraint& rule : pod.constraints->affinity->spread) {
    if (!rule.required) continue;
    counts_.push_back(SpreadCounts::of_own(index, pod, rule, kPods));
    // A nominated pod was checked against the earlier placeholders, and the later ones against it.
    if (index.ledger().has_placeholders() && pod.nominated_node.empty()) {
      counts_.push_back(SpreadCounts::of_own(index, pod, rule, kThoseThatStay));
    }
  }
}

bool TopologySpread::allows(Rank node) const {
  return std::ranges::all_of(counts_,
                             [node](const SpreadCounts& counts) { return counts.allows(node); });
}

void TopologySpread::narrow(NodeSet& nodes) const {
  for (const auto& [pods, limit] : counts_) nodes &= pods->at_most(limit);
}

}  // namespace kerf
