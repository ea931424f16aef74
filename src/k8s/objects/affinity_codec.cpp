#include "k8s/objects/affinity_codec.h"

#include <algorithm>
#include <limits>
#include <set>

#include "k8s/fields/selector_codec.h"
#include "model/limits.h"

namespace kerf {
namespace {

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

// Adds matchLabelKeys or mismatchLabelKeys to a selector. The API server does this when it creates
// a pod, but a pod in a file may not have been through the API server.
void merge_label_keys(const Json& keys, Requirement::Operator op, const Labels& labels,
                      LabelSelector& selector) {
  if (!keys.exists()) return;
  std::set<std::string> selected;
  for (const Requirement& requirement : selector.requirements) selected.insert(requirement.key);
  for (const std::string& key : keys.texts()) {
    // Labels::find() is linear, and a pod may have very many of both labels and keys.
    const auto label = std::ranges::lower_bound(labels.entries(), key, {}, &Labels::Entry::first);
    if (label == labels.entries().end() || label->first != key) continue;
    // No valid label has a longer value, and this one is copied for each term.
    if (label->second.size() > kMaxNameBytes) {
      keys.reject("names a label whose value is too long.");
    } else if (selected.insert(key).second) {
      selector.requirements.push_back({key, op, {label->second}});
    }
  }
}

PodAffinityTerm decode_pod_term(const Json& json, const PodConstraints& pod) {
  PodAffinityTerm term{json["topologyKey"].text(), decode_label_selector(json["labelSelector"]),
                       json["namespaces"].texts(),
                       decode_label_selector(json["namespaceSelector"])};
  if (term.namespaces.empty() && !term.namespace_selector) term.namespaces = {pod.name_space};
  if (term.pods) {
    merge_label_keys(json["matchLabelKeys"], Requirement::Operator::kIn, pod.labels, *term.pods);
    merge_label_keys(json["mismatchLabelKeys"], Requirement::Operator::kNotIn, pod.labels,
                     *term.pods);
  }
  return term;
}

// `sign` is 1 for pod affinity and -1 for pod anti-affinity.
void add_pod_terms(const Json& rules, const PodConstraints& pod, std::int64_t sign,
                   Affinity& affinity) {
  for (const Json& term : rules[kRequired].items()) {
    (sign > 0 ? affinity.pod_affinity : affinity.pod_anti_affinity)
        .push_back(decode_pod_term(term, pod));
  }
  for (const Json& preference : rules[kPreferred].items()) {
    affinity.preferred_pods.push_back({decode_pod_term(preference["podAffinityTerm"], pod),
                                       sign * preference["weight"].integer(0, 100)});
  }
}

SpreadConstraint decode_spread_constraint(const Json& rule, const PodConstraints& pod) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  return {.term = decode_pod_term(rule, pod),
          .required = rule["whenUnsatisfiable"].text() != "ScheduleAnyway",
          .max_skew = std::max<std::int64_t>(rule["maxSkew"].integer(1, kMost), 1),
          .min_domains = std::max<std::int64_t>(rule["minDomains"].integer(1, kMost), 1),
          .only_selected_nodes = rule["nodeAffinityPolicy"].text() != "Ignore",
          .only_tolerated_nodes = rule["nodeTaintsPolicy"].text() == "Honor"};
}

}  // namespace

Affinity decode_affinity(const Json& spec, const PodConstraints& pod) {
  const Json rules = spec["affinity"];
  Affinity affinity{decode_equalities(spec["nodeSelector"]),
                    decode_node_selector(rules["nodeAffinity"][kRequired])};
  for (const Json& preference : rules["nodeAffinity"][kPreferred].items()) {
    affinity.preferred_nodes.push_back(
        {decode_node_term(preference["preference"]), preference["weight"].integer(0, 100)});
  }
  add_pod_terms(rules["podAffinity"], pod, 1, affinity);
  add_pod_terms(rules["podAntiAffinity"], pod, -1, affinity);
  for (const Json& rule : spec["topologySpreadConstraints"].items()) {
    affinity.spread.push_back(decode_spread_constraint(rule, pod));
  }
  return affinity;
}

}  // namespace kerf
