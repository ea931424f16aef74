#include "scheduler/queue/constraint_watchers.h"

#include <algorithm>

#include "base/containers.h"
#include "scheduler/index/pod_selection.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {
namespace {

// No label has these keys, since a key cannot contain a space.
constexpr const char* kVolumeClaimTrait = "volume claim";
constexpr const char* kResourceClaimTrait = "resource claim";
constexpr const char* kAnchorGroupTrait = "anchor group";

std::vector<const PodAffinityTerm*> required_terms_of(const Affinity& affinity) {
  std::vector<const PodAffinityTerm*> terms;
  for (const auto* some : {&affinity.pod_affinity, &affinity.pod_anti_affinity}) {
    for (const PodAffinityTerm& term : *some) terms.push_back(&term);
  }
  for (const SpreadConstraint& rule : affinity.spread) {
    if (rule.required) terms.push_back(&rule.term);
  }
  std::erase_if(terms, [](const PodAffinityTerm* term) { return !term->pods; });
  return terms;
}

}  // namespace

std::vector<ConstraintWatchers::WatchKey> ConstraintWatchers::watch_keys_of(
    const PodConstraints& pod) {
  std::vector<WatchKey> watch_keys = pod.labels.entries();
  for (const VolumeClaimUse& use : pod.volume_claims) {
    watch_keys.emplace_back(kVolumeClaimTrait, use.claim);
  }
  for (const ResourceClaimUse& use : pod.resource_claims) {
    watch_keys.emplace_back(kResourceClaimTrait, use.claim);
  }
  if (!pod.resource_claims.empty()) watch_keys.emplace_back(kResourceClaimTrait, "");
  for (const std::string_view group : anchor_groups_of(pod)) {
    watch_keys.emplace_back(kAnchorGroupTrait, group);
  }
  return watch_keys;
}

void ConstraintWatchers::insert(Watcher watcher, Shared<PodConstraints> constraints,
                                bool only_for_claims) {
  for (const WatchKey& watch_key : watch_keys_of(*constraints)) {
    by_watch_key_[watch_key].insert(watcher);
  }
  std::size_t position = 0;
  for (const PodAffinityTerm* term : required_terms_of(*constraints->affinity)) {
    by_term_.insert(only_namespace_of(*term), *term->pods, {watcher, position++});
  }
  if (!only_for_claims) for_any_change_.insert(watcher);
  by_watcher_.emplace(watcher, std::move(constraints));
}

void ConstraintWatchers::erase(Watcher watcher) {
  const auto known = by_watcher_.extract(watcher);
  if (known.empty()) return;
  const PodConstraints& constraints = *known.mapped();
  for (const WatchKey& watch_key : watch_keys_of(constraints)) {
    erase_from_group(by_watch_key_, watch_key, watcher);
  }
  for (std::size_t position = required_terms_of(*constraints.affinity).size(); position-- > 0;) {
    by_term_.erase({watcher, position});
  }
  for_any_change_.erase(watcher);
}

std::vector<ConstraintWatchers::Watcher> ConstraintWatchers::passing(const Watchers& watchers,
                                                                     Test test) const {
  std::vector<Watcher> found;
  for (const Watcher& watcher : watchers) {
    if (test(*by_watcher_.at(watcher))) found.push_back(watcher);
  }
  return found;
}

std::vector<ConstraintWatchers::Watcher> ConstraintWatchers::all(bool with_claims,
                                                                 Test test) const {
  if (!with_claims) return passing(for_any_change_, test);
  std::vector<Watcher> found;
  for (const auto& [watcher, constraints] : by_watcher_) {
    if (test(*constraints)) found.push_back(watcher);
  }
  return found;
}

void ConstraintWatchers::add_having(const WatchKey& watch_key, Watchers& found) const {
  if (const Watchers* having = find_or_null(by_watch_key_, watch_key)) {
    found.insert(having->begin(), having->end());
  }
}

void ConstraintWatchers::add_selected_by(const PodAffinityTerm& term, Watchers& found) const {
  if (!term.pods) return;
  const std::vector<Requirement>& requirements = term.pods->requirements;
  const auto listing =
      std::ranges::find(requirements, Requirement::Operator::kIn, &Requirement::op);
  if (listing == requirements.end()) {
    found.insert(for_any_change_.begin(), for_any_change_.end());
    return;
  }
  for (const std::string& value : listing->values) add_having({listing->key, value}, found);
}

std::vector<ConstraintWatchers::Watcher> ConstraintWatchers::using_claim(const std::string& claim,
                                                                         Test test) const {
  Watchers found;
  add_having({kVolumeClaimTrait, claim}, found);
  return passing(found, test);
}

std::vector<ConstraintWatchers::Watcher> ConstraintWatchers::concerned_by(
    const PodConstraints& other, Test test) const {
  if (empty()) return {};
  Watchers found;
  by_term_.for_each_candidate(other.name_space, other.labels,
                              [&found](const auto& term) { found.insert(term.first); });
  for (const PodAffinityTerm& term : other.affinity->pod_anti_affinity) {
    add_selected_by(term, found);
  }
  for (const VolumeClaimUse& use : other.volume_claims) {
    add_having({kVolumeClaimTrait, use.claim}, found);
  }
  for (const ResourceClaimUse& use : other.resource_claims) {
    if (use.is_real()) add_having({kResourceClaimTrait, use.claim}, found);
    if (use.allocation && (*use.allocation)->has_remote_devices) {
      add_having({kResourceClaimTrait, ""}, found);
    }
  }
  for (const std::string_view group : anchor_groups_of(other)) {
    add_having({kAnchorGroupTrait, std::string(group)}, found);
  }
  return passing(found, test);
}

}  // namespace kerf
