#include "scheduler/filters/topology_domains.h"

#include <algorithm>
#include <ranges>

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

bool is_present_for(const Pod& pod, const Booking& booking) {
  if (!booking.is_a_placeholder()) return booking.is_a_pod();
  return !booking.constraints->scheduling->reservation || !is_owner(pod, *booking.constraints);
}

void DomainCounts::add(const Node& node, std::int64_t amount) {
  if (const std::string* value = node.labels.find(key_)) amounts_[*value] += amount;
}

std::optional<std::int64_t> DomainCounts::of(const Node& node) const {
  const std::string* value = node.labels.find(key_);
  if (value == nullptr) return std::nullopt;
  const auto amount = amounts_.find(*value);
  return amount != amounts_.end() ? amount->second : 0;
}

std::int64_t DomainCounts::least() const { return std::ranges::min(std::views::values(amounts_)); }

}  // namespace kerf
