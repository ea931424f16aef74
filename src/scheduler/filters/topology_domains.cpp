#include "scheduler/filters/topology_domains.h"

#include <algorithm>

#include "scheduler/ledger/placeholders.h"

namespace kerf {

bool selects_pod(const PodTerm& term, const Traits& pod, const Catalog& catalog) {
  const bool listed = std::ranges::find(term.namespaces, pod.name_space) != term.namespaces.end();
  if ((!listed && !term.more_namespaces) || !term.pods || !term.pods->matches(pod.labels)) {
    return false;
  }
  return listed || term.more_namespaces->matches(catalog.labels_of_namespace(pod.name_space));
}

bool all_select_pod(const std::vector<PodTerm>& terms, const Traits& pod, const Catalog& catalog) {
  return std::ranges::all_of(terms,
                             [&](const PodTerm& term) { return selects_pod(term, pod, catalog); });
}

bool is_present_for(const Pod& pod, const Booking& booking) {
  if (!booking.is_a_stand_in()) return booking.is_a_pod();
  return !booking.traits->tenancy->reservation || !is_owner(pod, *booking.traits);
}

void Domains::add(const Node& node, std::int64_t amount) {
  if (const std::string* value = node.labels.find(key_)) amounts_[*value] += amount;
}

std::optional<std::int64_t> Domains::of(const Node& node) const {
  const std::string* value = node.labels.find(key_);
  if (value == nullptr) return std::nullopt;
  const auto amount = amounts_.find(*value);
  return amount != amounts_.end() ? amount->second : 0;
}

std::int64_t Domains::least() const {
  return std::ranges::min_element(amounts_, {}, [](const auto& entry) { return entry.second; })
      ->second;
}

}  // namespace kerf
