#include "scheduler/filters/pod_affinity.h"

#include <algorithm>

namespace kerf {
namespace {

template <typename Test>
Domains pods_by_domain(const Ledger& ledger, std::string_view key, std::int64_t weight, Test test) {
  Domains domains(key);
  ledger.for_each_node([&](NodeId node) {
    const std::int64_t count = count_bookings(ledger, node, test);
    if (count > 0) domains.add(ledger.node(node), weight * count);
  });
  return domains;
}

bool any_has_pods(const std::vector<Domains>& all, const Node& node) {
  return std::ranges::any_of(all, [&node](const Domains& one) { return one.of(node) > 0; });
}

}  // namespace

PodAffinity::PodAffinity(const Ledger& ledger, const Catalog& catalog, const Pod& pod) {
  const Affinity& rules = *pod.traits->affinity;
  if (!rules.near.empty()) find_companions(ledger, catalog, pod);
  for (const PodTerm& term : rules.away_from) {
    away_from_.push_back(pods_by_domain(ledger, term.topology_key, 1, [&](const Booking& other) {
      return is_present_for(pod, other) && selects_pod(term, *other.traits, catalog);
    }));
  }
  for (const Weighted<PodTerm>& wish : rules.liked_pods) {
    liked_.push_back(
        pods_by_domain(ledger, wish.term.topology_key, wish.weight, [&](const Booking& other) {
          return other.is_a_pod() && selects_pod(wish.term, *other.traits, catalog);
        }));
  }
  find_repellers(ledger, catalog, pod);
}

void PodAffinity::find_companions(const Ledger& ledger, const Catalog& catalog, const Pod& pod) {
  const std::vector<PodTerm>& terms = pod.traits->affinity->near;
  const auto count = [&](bool with_stand_ins) {
    near_.clear();
    for (const PodTerm& term : terms) {
      near_.push_back(pods_by_domain(ledger, term.topology_key, 1, [&](const Booking& other) {
        return (with_stand_ins ? is_present_for(pod, other) : other.is_a_pod()) &&
               all_select_pod(terms, *other.traits, catalog);
      }));
    }
    is_first_of_its_group_ =
        all_select_pod(terms, *pod.traits, catalog) &&
        std::ranges::all_of(near_, [](const Domains& domains) { return domains.size() == 0; });
  };
  count(false);
  // A stand-in satisfies no term, but it does settle where a group that has no pod yet will be.
  if (is_first_of_its_group_ && ledger.has_stand_ins()) count(true);
}

void PodAffinity::find_repellers(const Ledger& ledger, const Catalog& catalog, const Pod& pod) {
  for (const auto& [node, count] : ledger.repelling_nodes()) {
    for (const Booking& booking : ledger.bookings(node)) {
      for (const PodTerm& term : booking.traits->affinity->away_from) {
        if (!selects_pod(term, *pod.traits, catalog) || !is_present_for(pod, booking)) continue;
        auto domains = std::ranges::find(repellers_, term.topology_key, &Domains::key);
        if (domains == repellers_.end()) domains = repellers_.emplace(domains, term.topology_key);
        domains->add(ledger.node(node), 1);
      }
    }
  }
}

std::optional<Obstacle> PodAffinity::obstacle(const Node& node) const {
  for (const Domains& domains : near_) {
    const auto pods = domains.of(node);
    if (!pods || (pods == 0 && !is_first_of_its_group_)) return Obstacle::kPodAffinity;
  }
  if (any_has_pods(away_from_, node)) return Obstacle::kPodAntiAffinity;
  if (any_has_pods(repellers_, node)) return Obstacle::kRepelled;
  return std::nullopt;
}

std::int64_t PodAffinity::preference(const Node& node) const {
  std::int64_t sum = 0;
  for (const Domains& domains : liked_) sum += domains.of(node).value_or(0);
  return sum;
}

}  // namespace kerf
