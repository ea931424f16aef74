#include "scheduler/index/pod_selection.h"

#include <algorithm>

#include "base/containers.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {

bool selects_pod(const PodAffinityTerm& term, const PodConstraints& pod,
                 const ObjectStore& object_store) {
  const bool listed = contains(term.namespaces, pod.name_space);
  if ((!listed && !term.namespace_selector) || !term.pods || !term.pods->matches(pod.labels)) {
    return false;
  }
  return listed ||
         term.namespace_selector->matches(object_store.labels_of_namespace(pod.name_space));
}

bool all_select_pod(const std::vector<PodAffinityTerm>& terms, const PodConstraints& pod,
                    const ObjectStore& object_store) {
  return std::ranges::all_of(
      terms, [&](const PodAffinityTerm& term) { return selects_pod(term, pod, object_store); });
}

bool required_spread_counts(const Affinity& affinity, const PodConstraints& pod,
                            const ObjectStore& object_store) {
  return std::ranges::any_of(affinity.spread, [&](const SpreadConstraint& rule) {
    return rule.required && selects_pod(rule.term, pod, object_store);
  });
}

bool could_violate(const PodConstraints& pod, const PodConstraints& placeholder,
                   const ObjectStore& object_store) {
  const Affinity& rules = *placeholder.affinity;
  return required_spread_counts(rules, pod, object_store) ||
         (!rules.pod_affinity.empty() && all_select_pod(rules.pod_affinity, pod, object_store));
}

std::string only_namespace_of(const PodAffinityTerm& term) {
  return term.namespaces.size() == 1 && !term.namespace_selector ? term.namespaces.front() : "";
}

bool selects_pods_by(const Affinity& affinity, const std::string& label_key) {
  const auto uses_it = [&label_key](const PodAffinityTerm& term) {
    return term.pods && contains(term.pods->requirements, label_key, &Requirement::key);
  };
  return std::ranges::any_of(affinity.pod_affinity, uses_it) ||
         std::ranges::any_of(affinity.pod_anti_affinity, uses_it) ||
         std::ranges::any_of(affinity.spread, [&](const SpreadConstraint& rule) {
           return rule.required && uses_it(rule.term);
         });
}

bool depends_on_other_pods(const PodConstraints& pod) {
  return has_one_sided_constraints(pod) || !pod.affinity->pod_anti_affinity.empty();
}

}  // namespace kerf
