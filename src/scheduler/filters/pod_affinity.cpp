#include "scheduler/filters/pod_affinity.h"

#include <algorithm>
#include <utility>

#include "scheduler/index/pod_selection.h"

namespace kerf {
namespace {

bool any_has_pods(const std::vector<PodIndex::Counts>& all, Rank node) {
  return std::ranges::any_of(
      all, [node](const PodIndex::Counts& one) { return one->occupied().contains(node); });
}

}  // namespace

PodAffinity::PodAffinity(ClusterIndex& index, const Pod& pod) {
  const Affinity& rules = *pod.constraints->affinity;
  if (!rules.pod_affinity.empty()) count_affinity_matches(index, pod);
  for (const PodAffinityTerm& term : rules.pod_anti_affinity) {
    anti_affinity_.push_back(index.pods().count(
        {.terms = {term}, .topology_key = term.topology_key, .with_placeholders = true}, pod));
  }
  if (!index.ledger().has_anti_affinity()) return;
  const auto is_in_own_terms = [&rules](const Requirement& one) {
    return selects_pods_by(rules, one.key);
  };
  for (auto& [term, pods] : index.pods().anti_affinity_against(pod)) {
    existing_anti_affinity_.push_back(std::move(pods));
    is_selected_by_other_labels_ |= !depends_on_other_pods(*pod.constraints) ||
                                    !std::ranges::all_of(term->pods->requirements, is_in_own_terms);
  }
}

void PodAffinity::count_affinity_matches(ClusterIndex& index, const Pod& pod) {
  const std::vector<PodAffinityTerm>& terms = pod.constraints->affinity->pod_affinity;
  const auto count = [&](bool with_placeholders) {
    affinity_.clear();
    for (const PodAffinityTerm& term : terms) {
      affinity_.push_back(index.pods().count({terms, term.topology_key, with_placeholders}, pod));
    }
    is_first_of_its_group_ = all_select_pod(terms, *pod.constraints, index.object_store()) &&
                             std::ranges::all_of(affinity_, [](const PodIndex::Counts& pods) {
                               return pods->most() == 0;
                             });
  };
  count(false);
  // A placeholder satisfies no term, but it does fix the domain of a group that has no pod yet.
  if (is_first_of_its_group_ && index.ledger().has_placeholders()) count(true);
}

std::optional<FilterFailure> PodAffinity::filter_failure(Rank node) const {
  for (const PodIndex::Counts& domains : affinity_) {
    const auto pods = domains->of(node);
    if (!pods || (pods == 0 && !is_first_of_its_group_)) return FilterFailure::kPodAffinity;
  }
  if (any_has_pods(anti_affinity_, node)) return FilterFailure::kPodAntiAffinity;
  if (any_has_pods(existing_anti_affinity_, node)) return FilterFailure::kExistingPodsAntiAffinity;
  return std::nullopt;
}

void PodAffinity::narrow(NodeSet& nodes) const {
  for (const PodIndex::Counts& pods : affinity_) {
    nodes &= is_first_of_its_group_ ? pods->level().labelled() : pods->occupied();
  }
  for (const PodIndex::Counts& pods : anti_affinity_) nodes -= pods->occupied();
  for (const PodIndex::Counts& pods : existing_anti_affinity_) nodes -= pods->occupied();
}

void remove_closed_by_anti_affinity(ClusterIndex& index, const Pod& pod, std::int64_t safe_priority,
                                    NodeSet& nodes) {
  for (const PodAffinityTerm& term : pod.constraints->affinity->pod_anti_affinity) {
    const PodQuery query{.terms = {term},
                         .topology_key = term.topology_key,
                         .with_placeholders = true,
                         .safe_priority = safe_priority};
    nodes -= index.pods().count(query, pod)->occupied();
  }
}

}  // namespace kerf
