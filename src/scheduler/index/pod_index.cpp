#include "scheduler/index/pod_index.h"

#include <algorithm>

#include "scheduler/index/pod_selection.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {

void PodIndex::Tally::add(Rank node, const IndexedPod& pod, int sign) {
  counts->add(node, sign);
  pods += sign;
  // Only a placed reservation is hidden from its owners. A nominated one still counts, or it might
  // have to evict them.
  if (pod.state != BookingState::kReserved) return;
  auto& [constraints, times] = reservations[{pod.id, node}];
  constraints = pod.constraints;
  times += sign;
  if (times == 0) reservations.erase({pod.id, node});
}

PodIndex::Counts PodIndex::Tally::as_seen_by(const Pod& pod) const {
  std::shared_ptr<DomainCounts> own = counts;
  for (const auto& [place, reservation] : reservations) {
    if (!is_owner(pod, *reservation.first)) continue;
    if (own == counts) own = std::make_shared<DomainCounts>(*counts);
    own->add(place.second, -reservation.second);
  }
  return own;
}

bool PodIndex::Tally::is_all_reserved_for(const Pod& pod) const {
  return pods == std::ranges::count_if(reservations, [&pod](const auto& entry) {
           return is_owner(pod, *entry.second.first);
         });
}

PodIndex::Tally PodIndex::empty_tally(const std::optional<std::string>& topology_key,
                                      const std::optional<NodeSet>& nodes) const {
  const TopologyLevel& level =
      topology_key ? ledger_->nodes().level(*topology_key) : ledger_->nodes().whole_cluster();
  return {std::make_shared<DomainCounts>(
      level, ledger_->nodes().in_order().size(),
      nodes ? level.count_domains_in(*nodes) : level.domains().size())};
}

void PodIndex::catch_up() {
  pods_.catch_up([this](Rank node, const IndexedPod& pod, int sign) {
    ledger_->work().add(4);
    labels_.count(node, pod, sign);
    count_anti_affinity(node, pod, sign);
    if (pod.state >= BookingState::kReserved && has_one_sided_constraints(*pod.constraints)) {
      count_placeholder(node, pod, sign);
    }
    queries_by_selector_.for_each_candidate(pod.constraints->name_space, pod.constraints->labels,
                                            [&](Queries::value_type* entry) {
                                              ledger_->work().add(1);
                                              if (entry->first.counts(node, pod, *object_store_)) {
                                                entry->second.add(node, pod, sign);
                                              }
                                            });
  });
}

void PodIndex::count_anti_affinity(Rank node, const IndexedPod& pod, int sign) {
  for (const PodAffinityTerm& term : pod.constraints->affinity->pod_anti_affinity) {
    if (!term.pods) continue;
    const auto [entry, is_new] = anti_affinity_.try_emplace(term);
    if (is_new) {
      entry->second = empty_tally(term.topology_key, std::nullopt);
      anti_affinity_by_selector_.insert(only_namespace_of(term), *term.pods, &*entry);
    }
    entry->second.add(node, pod, sign);
    if (entry->second.pods > 0) continue;
    anti_affinity_by_selector_.erase(&*entry);
    anti_affinity_.erase(entry);
  }
}

void PodIndex::count_placeholder(Rank node, const IndexedPod& pod, int sign) {
  const Affinity& rules = *pod.constraints->affinity;
  const auto [entry, is_new] = placeholders_.try_emplace(
      {rules, all_select_pod(rules.pod_affinity, *pod.constraints, *object_store_)});
  PlaceholderGroup& group = entry->second;
  const auto add_tally = [&](const PodAffinityTerm& term) {
    if (term.pods) {
      placeholders_by_selector_.insert(only_namespace_of(term), *term.pods,
                                       {&group, group.tallies.size()});
    }
    group.tallies.push_back(empty_tally(term.topology_key, std::nullopt));
  };
  if (is_new) {
    group.number = groups_created_++;
    group.constraints = pod.constraints;
    for (const SpreadConstraint& rule : rules.spread) add_tally(rule.term);
    std::ranges::for_each(rules.pod_affinity, add_tally);
  }
  for (Tally& tally : group.tallies) tally.add(node, pod, sign);
  if (group.tallies.front().pods > 0) return;
  for (std::size_t i = 0; i < group.tallies.size(); ++i) {
    placeholders_by_selector_.erase({&group, i});
  }
  placeholders_.erase(entry);
}

void PodIndex::start_counting(Queries::value_type& entry) {
  auto& [query, tally] = entry;
  tally = empty_tally(query.topology_key, query.nodes);
  const PodAffinityTerm& first = query.terms.front();
  if (!first.pods) return;
  queries_by_selector_.insert(only_namespace_of(first), *first.pods, &entry);
  for (const Rank node : labels_.nodes_for(first).ranks()) {
    ledger_->work().add(1 + pods_.pods_on(node).size());
    for (const IndexedPod& pod : pods_.pods_on(node)) {
      if (query.counts(node, pod, *object_store_)) tally.add(node, pod, 1);
    }
  }
}

PodIndex::Counts PodIndex::count(PodQuery query, const Pod& pod) {
  catch_up();
  ledger_->work().add(10);
  if (queries_.size() >= kMaxQueries) {
    queries_by_selector_ = {};
    queries_.clear();
  }
  const auto [entry, is_new] = queries_.try_emplace(std::move(query));
  if (is_new) start_counting(*entry);
  return entry->second.as_seen_by(pod);
}

std::vector<PodIndex::AntiAffinity> PodIndex::anti_affinity_against(const Pod& pod) {
  catch_up();
  std::vector<AntiAffinity> found;
  anti_affinity_by_selector_.for_each_candidate(
      pod.constraints->name_space, pod.constraints->labels, [&](const Terms::value_type* entry) {
        ledger_->work().add(1);
        if (selects_pod(entry->first, *pod.constraints, *object_store_)) {
          found.push_back({&entry->first, entry->second.as_seen_by(pod)});
        }
      });
  return found;
}

std::vector<const PodIndex::PlaceholderGroup*> PodIndex::groups_counting(
    const PodConstraints& pod) {
  catch_up();
  std::vector<const PlaceholderGroup*> groups;
  placeholders_by_selector_.for_each_candidate(pod.name_space, pod.labels, [&](const auto& entry) {
    ledger_->work().add(1);
    if (could_violate(pod, *entry.first->constraints, *object_store_)) {
      groups.push_back(entry.first);
    }
  });
  std::ranges::sort(groups, {}, &PlaceholderGroup::number);
  groups.erase(std::ranges::unique(groups).begin(), groups.end());
  return groups;
}

std::vector<Shared<PodConstraints>> PodIndex::placeholders_counting(const PodConstraints& pod) {
  std::vector<Shared<PodConstraints>> found;
  for (const PlaceholderGroup* group : groups_counting(pod)) found.push_back(group->constraints);
  return found;
}

std::vector<PodIndex::Placeholders> PodIndex::constrained_placeholders(const Pod& pod) {
  std::vector<Placeholders> found;
  for (const PlaceholderGroup* group : groups_counting(*pod.constraints)) {
    if (group->tallies.front().is_all_reserved_for(pod)) continue;
    Placeholders& placeholders = found.emplace_back(Placeholders{&*group->constraints});
    for (const Tally& tally : group->tallies) {
      const bool is_of_spread =
          placeholders.by_spread_rule.size() < group->constraints->affinity->spread.size();
      (is_of_spread ? placeholders.by_spread_rule : placeholders.by_affinity_term)
          .push_back(tally.as_seen_by(pod));
    }
  }
  return found;
}

}  // namespace kerf
