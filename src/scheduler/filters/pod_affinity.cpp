#include "scheduler/filters/pod_affinity.h"

#include <algorithm>

namespace kerf {
namespace {

template <typename Test>
DomainCounts pods_by_domain(const Ledger& ledger, std::string_view key, std::int64_t weight,
                            Test test) {
  DomainCounts domains(key);
  ledger.for_each_node([&](NodeId node) {
    const std::int64_t count = count_bookings(ledger, node, test);
    if (count > 0) domains.add(ledger.node(node), weight * count);
  });
  return domains;
}

bool any_has_pods(const std::vector<DomainCounts>& all, const Node& node) {
  return std::ranges::any_of(all, [&node](const DomainCounts& one) { return one.of(node) > 0; });
}

}  // namespace

PodAffinity::PodAffinity(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod) {
  const Affinity& rules = *pod.constraints->affinity;
  if (!rules.pod_affinity.empty()) count_affinity_matches(ledger, object_store, pod);
  for (const PodAffinityTerm& term : rules.pod_anti_affinity) {
    anti_affinity_.push_back(
        pods_by_domain(ledger, term.topology_key, 1, [&](const Booking& other) {
          return is_present_for(pod, other) && selects_pod(term, *other.constraints, object_store);
        }));
  }
  for (const Weighted<PodAffinityTerm>& preferred : rules.preferred_pods) {
    preferred_.push_back(pods_by_domain(
        ledger, preferred.term.topology_key, preferred.weight, [&](const Booking& other) {
          return other.is_a_pod() && selects_pod(preferred.term, *other.constraints, object_store);
        }));
  }
  count_existing_anti_affinity(ledger, object_store, pod);
}

void PodAffinity::count_affinity_matches(const Ledger& ledger, const ObjectStore& object_store,
                                         const Pod& pod) {
  const std::vector<PodAffinityTerm>& terms = pod.constraints->affinity->pod_affinity;
  const auto count = [&](bool with_placeholders) {
    affinity_.clear();
    for (const PodAffinityTerm& term : terms) {
      affinity_.push_back(pods_by_domain(ledger, term.topology_key, 1, [&](const Booking& other) {
        return (with_placeholders ? is_present_for(pod, other) : other.is_a_pod()) &&
               all_select_pod(terms, *other.constraints, object_store);
      }));
    }
    is_first_of_its_group_ = all_select_pod(terms, *pod.constraints, object_store) &&
                             std::ranges::all_of(affinity_, [](const DomainCounts& domains) {
                               return domains.size() == 0;
                             });
  };
  count(false);
  // A placeholder satisfies no term, but it does fix the domain of a group that has no pod yet.
  if (is_first_of_its_group_ && ledger.has_placeholders()) count(true);
}

void PodAffinity::count_existing_anti_affinity(const Ledger& ledger,
                                               const ObjectStore& object_store, const Pod& pod) {
  for (const auto& [node, count] : ledger.anti_affinity_nodes()) {
    for (const Booking& booking : ledger.bookings(node)) {
      for (const PodAffinityTerm& term : booking.constraints->affinity->pod_anti_affinity) {
        if (!selects_pod(term, *pod.constraints, object_store) || !is_present_for(pod, booking)) {
          continue;
        }
        auto domains =
            std::ranges::find(existing_anti_affinity_, term.topology_key, &DomainCounts::key);
        if (domains == existing_anti_affinity_.end()) {
          domains = existing_anti_affinity_.emplace(domains, term.topology_key);
        }
        domains->add(ledger.node(node), 1);
      }
    }
  }
}

std::optional<FilterFailure> PodAffinity::filter_failure(const Node& node) const {
  for (const DomainCounts& domains : affinity_) {
    const auto pods = domains.of(node);
    if (!pods || (pods == 0 && !is_first_of_its_group_)) return FilterFailure::kPodAffinity;
  }
  if (any_has_pods(anti_affinity_, node)) return FilterFailure::kPodAntiAffinity;
  if (any_has_pods(existing_anti_affinity_, node)) return FilterFailure::kExistingPodsAntiAffinity;
  return std::nullopt;
}

std::int64_t PodAffinity::preference(const Node& node) const {
  std::int64_t sum = 0;
  for (const DomainCounts& domains : preferred_) sum += domains.of(node).value_or(0);
  return sum;
}

}  // namespace kerf
