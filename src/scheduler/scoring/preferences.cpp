#include "scheduler/scoring/preferences.h"

#include <algorithm>
#include <map>

#include "base/containers.h"
#include "scheduler/filters/topology_spread.h"

namespace kerf {
namespace {

// The weights of kube-scheduler's plugins, scaled up so that penalties can be whole numbers.
constexpr std::int64_t kOneWeight = std::int64_t{1} << 30;
constexpr std::int64_t kTaintWeight = 3 * kOneWeight;
constexpr std::int64_t kNodeAffinityWeight = 2 * kOneWeight;
constexpr std::int64_t kPodAffinityWeight = 2 * kOneWeight;
constexpr std::int64_t kSpreadWeight = 2 * kOneWeight;

}  // namespace

bool Preferences::exist_for(const NodeIndex& nodes, const Pod& pod) {
  return nodes.has_soft_taints() || are_stated_by(pod);
}

bool Preferences::are_stated_by(const Pod& pod) {
  const Affinity& affinity = *pod.constraints->affinity;
  return !affinity.preferred_nodes.empty() || !affinity.preferred_pods.empty() ||
         contains(affinity.spread, false, &SpreadConstraint::required);
}

Preferences::Preferences(ClusterIndex& index, const Pod& pod) : work_(&index.ledger().work()) {
  add_soft_taints(index.nodes(), pod);
  add_node_affinity(index.nodes(), *pod.constraints->affinity);
  add_pod_affinity(index, pod);
  add_spread(index, pod);
}

void Preferences::add_soft_taints(const NodeIndex& nodes, const Pod& pod) {
  if (!nodes.has_soft_taints()) return;
  auto tolerance = nodes.tolerance_of(pod.request.tolerations);
  Preference levels;
  for (const auto& [taints, tainted] : tolerance->by_soft_taints) {
    levels.push_back({taints, &tainted});
  }
  indexed_sets_.push_back(std::move(tolerance));
  add_kind({std::move(levels)}, kTaintWeight);
}

void Preferences::add_node_affinity(const NodeIndex& nodes, const Affinity& affinity) {
  std::vector<Preference> all;
  for (const auto& [term, weight] : affinity.preferred_nodes) {
    const NodeSet* matching = keep(nodes.matching(term));
    if (!matching->empty()) all.push_back({{0, matching}, {weight, keep(nodes.all() - *matching)}});
  }
  add_kind(std::move(all), kNodeAffinityWeight);
}

void Preferences::add_pod_affinity(ClusterIndex& index, const Pod& pod) {
  std::vector<Preference> all;
  for (const auto& [term, weight] : pod.constraints->affinity->preferred_pods) {
    PodIndex::Counts pods =
        index.pods().count({.terms = {term}, .topology_key = term.topology_key}, pod);
    // For affinity the best domain has the most pods, and for anti-affinity it has none.
    const std::int64_t best = weight > 0 ? pods->most() : 0;
    Preference& levels = all.emplace_back();
    levels.push_back({weight * best, keep(index.nodes().all() - pods->occupied())});
    for (const auto& [count, group] : pods->by_count()) {
      levels.push_back({weight * (best - count), &group.nodes});
    }
    indexed_sets_.push_back(std::move(pods));
  }
  add_kind(std::move(all), kPodAffinityWeight);
}

// A domain within maxSkew meets the constraint, which leaves the choice among those to the policy.
void Preferences::add_spread(ClusterIndex& index, const Pod& pod) {
  std::vector<Preference> all;
  for (const SpreadConstraint& rule : pod.constraints->affinity->spread) {
    if (rule.required) continue;
    auto [pods, limit] = SpreadCounts::of_own(index, pod, rule, SpreadCounts::Counted::kPods);
    Preference& levels = all.emplace_back();
    levels.push_back({0, keep(pods->at_most(limit))});
    for (auto above = pods->by_count().upper_bound(limit); above != pods->by_count().end();
         ++above) {
      levels.push_back({above->first - limit, &above->second.nodes});
    }
    // As in kube-scheduler, a node without the label comes last.
    if (const NodeSet& labelled = pods->level().labelled(); labelled != index.nodes().all()) {
      levels.push_back({levels.back().penalty + 1, keep(index.nodes().all() - labelled)});
    }
    indexed_sets_.push_back(std::move(pods));
  }
  add_kind(std::move(all), kSpreadWeight);
}

void Preferences::add_kind(std::vector<Preference> preferences, std::int64_t weight) {
  std::int64_t range = 0;
  for (const Preference& levels : preferences) {
    range += std::ranges::max(levels, {}, &Level::penalty).penalty;
  }
  if (range == 0) return;
  // Scaling by a whole factor keeps equal sums equal within one kind.
  const std::int64_t factor = std::max<std::int64_t>(weight / range, 1);
  for (Preference& levels : preferences) {
    for (Level& level : levels) level.penalty *= factor;
    preferences_.push_back(std::move(levels));
  }
}

std::int64_t Preferences::penalty_of(Rank node) const {
  std::int64_t sum = 0;
  for (const Preference& levels : preferences_) {
    for (const Level& level : levels) sum += level.nodes->contains(node) ? level.penalty : 0;
  }
  return sum;
}

// A best-first search that splits sets by one preference after another. It never splits the nodes
// that are already worse than the tier at which `visit` stops.
void Preferences::for_each_tier(const NodeSet& nodes,
                                absl::FunctionRef<bool(const NodeSet&)> visit) const {
  // The key is the penalty so far, and how many preferences it covers.
  std::map<std::pair<std::int64_t, std::size_t>, NodeSet> open;
  open.try_emplace({0, 0}, nodes);
  while (!open.empty()) {
    const auto first = open.extract(open.begin());
    const auto [penalty, covered] = first.key();
    if (covered == preferences_.size()) {
      if (visit(first.mapped())) return;
      continue;
    }
    work_->add(preferences_[covered].size());
    for (const Level& level : preferences_[covered]) {
      NodeSet part = first.mapped() & *level.nodes;
      if (part.empty()) continue;
      const std::pair key(penalty + level.penalty, covered + 1);
      if (NodeSet* known = find_or_null(open, key)) {
        *known |= part;
      } else {
        open.try_emplace(key, std::move(part));
      }
    }
  }
}

}  // namespace kerf
