#pragma once

#include <utility>

#include "model/pod_constraints.h"

namespace kerf {

// Some builds of Abseil cannot hash a std::optional.
template <typename Hash, typename T>
Hash hash_optional(Hash hash, const std::optional<T>& value) {
  return value ? Hash::combine(std::move(hash), *value) : std::move(hash);
}

// Lets selectors and constraints be parts of the keys of hash tables. A hash may leave out fields.

template <typename Hash>
Hash AbslHashValue(Hash hash, const Requirement& requirement) {
  return Hash::combine(std::move(hash), requirement.key, requirement.op, requirement.values);
}

template <typename Hash>
Hash AbslHashValue(Hash hash, const LabelSelector& selector) {
  return Hash::combine(std::move(hash), selector.requirements);
}

template <typename Hash>
Hash AbslHashValue(Hash hash, const NodeSelectorTerm& term) {
  return Hash::combine(std::move(hash), term.labels, term.name);
}

template <typename Hash>
Hash AbslHashValue(Hash hash, const PodAffinityTerm& term) {
  return Hash::combine(hash_optional(std::move(hash), term.pods), term.topology_key,
                       term.namespaces);
}

template <typename Hash>
Hash AbslHashValue(Hash hash, const SpreadConstraint& rule) {
  return Hash::combine(std::move(hash), rule.term);
}

template <typename Term, typename Hash>
Hash AbslHashValue(Hash hash, const Weighted<Term>& preferred) {
  return Hash::combine(std::move(hash), preferred.term);
}

template <typename Hash>
Hash AbslHashValue(Hash hash, const Affinity& rules) {
  return Hash::combine(hash_optional(std::move(hash), rules.node_terms), rules.node_selector,
                       rules.pod_affinity, rules.pod_anti_affinity, rules.spread,
                       rules.preferred_nodes, rules.preferred_pods);
}

}  // namespace kerf
