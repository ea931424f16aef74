#include "scheduler/cache/claim_tracker.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/containers.h"
#include "scheduler/dra/claim_resolution.h"

namespace kerf {

void ClaimTracker::remember(PodId id, Entry entry) {
  Entry& known = pods_[id];
  if (known.constraints->resource_claims != entry.constraints->resource_claims) {
    count_use(id, *known.constraints, false);
    count_use(id, *entry.constraints, true);
  }
  known = std::move(entry);
  stale_pods_.erase(id);
}

void ClaimTracker::count_use(PodId id, const PodConstraints& constraints, bool uses) {
  for (const ResourceClaimUse& use : constraints.resource_claims) {
    if (use.claim.empty()) continue;
    std::set<PodId>& users = users_[use.claim];
    if (uses) {
      users.insert(id);
    } else {
      users.erase(id);
    }
    // The claim has just become shared, or stopped being shared, which changes its users' requests.
    if (users.size() == (uses ? 2 : 1)) mark_users_of(use.claim);
    if (users.empty()) users_.erase(use.claim);
    stale_claims_.insert(use.claim);
  }
}

void ClaimTracker::resolve(PodId id, Pod& pod) {
  if (pod.constraints->resource_claims.empty()) {
    forget(id);
    return;
  }
  remember(id, {pod.constraints, pod});
  pod = resolved(std::move(pod));
}

void ClaimTracker::resolve(PodId id, BoundPod& pod) {
  if (pod.constraints->resource_claims.empty()) {
    forget(id);
    return;
  }
  remember(id, {pod.constraints, pod});
  mark_claims_of(id);
  const PodConstraints* before = cache_->contains(id) ? &*cache_->constraints_of(id) : nullptr;
  pod = with_claims_resolved(std::move(pod), *object_store_, before);
}

Pod ClaimTracker::resolved(Pod pod) const {
  return with_claims_resolved(std::move(pod), *object_store_, [this](const std::string& claim) {
    const auto* users = find_or_null(users_, claim);
    return users != nullptr && users->size() > 1;
  });
}

void ClaimTracker::note_bind_succeeded(PodId id) {
  if (Entry* known = find_or_null(pods_, id)) known->given = {};
  mark_claims_of(id);
}

void ClaimTracker::forget(PodId id) {
  const auto known = pods_.extract(id);
  if (!known.empty()) count_use(id, *known.mapped().constraints, false);
}

void ClaimTracker::mark_claims_of(PodId id) {
  const Entry* known = find_or_null(pods_, id);
  if (known == nullptr) return;
  for (const ResourceClaimUse& use : known->constraints->resource_claims) {
    if (use.is_real()) stale_claims_.insert(use.claim);
  }
}

void ClaimTracker::mark_users_of(const std::string& claim) {
  if (const auto* users = find_or_null(users_, claim)) {
    stale_pods_.insert(users->begin(), users->end());
  }
}

void ClaimTracker::note_changed_claim(const std::string& name) {
  if (const auto old = node_of_claim_.extract(name)) {
    erase_from_group(claims_by_node_, old.mapped(), name);
  }
  if (const auto* claim = object_store_->find<ResourceClaim>(name);
      claim != nullptr && claim->allocation) {
    claims_by_node_[node_of_claim_[name] = (*claim->allocation)->available_on.node].insert(name);
  }
  stale_claims_.insert(name);
  mark_users_of(name);
}

bool ClaimTracker::note_changed(const ClusterObject& object) {
  if (const auto* claim = std::get_if<ResourceClaim>(&object)) {
    note_changed_claim(claim->name);
    return true;
  }
  const bool is_device_object = std::holds_alternative<ResourceSlice>(object) ||
                                std::holds_alternative<DeviceClass>(object) ||
                                std::holds_alternative<ResourceClaimTemplate>(object);
  all_waiting_are_stale_ |= is_device_object;
  return is_device_object;
}

void ClaimTracker::note_changed_on(const std::string& node) {
  const auto* claims = find_or_null(claims_by_node_, node);
  if (claims == nullptr) return;
  for (const std::string& claim : *claims) {
    stale_claims_.insert(claim);
    mark_users_of(claim);
  }
}

std::vector<Event> ClaimTracker::take_stale_pods() {
  if (std::exchange(all_waiting_are_stale_, false)) {
    for (const auto& [id, entry] : pods_) {
      if (std::holds_alternative<Pod>(entry.given)) stale_pods_.insert(id);
    }
  }
  std::vector<Event> events;
  for (const PodId id : std::exchange(stale_pods_, {})) {
    const Entry* known = find_or_null(pods_, id);
    if (known == nullptr) continue;
    if (const auto* pod = std::get_if<Pod>(&known->given)) {
      events.emplace_back(event::PodPending{id, *pod});
    } else if (const auto* bound_pod = std::get_if<BoundPod>(&known->given)) {
      events.emplace_back(event::PodBound{id, *bound_pod});
    }
  }
  return events;
}

bool ClaimTracker::is_carried(const ResourceClaim& claim) const {
  const auto* users = find_or_null(users_, claim.name);
  if (claim.has_other_users || users == nullptr) return false;
  const DeviceAllocation& allocation = **claim.allocation;
  const auto is_this = [&](const ResourceClaimUse& use) {
    return use.is_real() && use.claim == claim.name && use.allocation &&
           (*use.allocation)->has_the_devices_of(allocation);
  };
  return std::ranges::any_of(*users, [&](PodId id) {
    if (!cache_->contains(id)) return false;
    const std::string& node = cache_->node_of(id);
    const bool is_booked = allocation.available_on.node.empty()
                               ? ledger_->find_node(node).has_value()
                               : node == allocation.available_on.node;
    return is_booked && std::ranges::any_of(cache_->constraints_of(id)->resource_claims, is_this);
  });
}

void ClaimTracker::hold_unused_claims() {
  for (const std::string& name : std::exchange(stale_claims_, {})) {
    const auto* claim = object_store_->find<ResourceClaim>(name);
    const bool is_unused = claim != nullptr && claim->allocation && !is_carried(*claim);
    cache_->set_unused_claim(
        name, is_unused ? MaybeAllocation(object_store_->devices().with_gpus(*claim->allocation))
                        : std::nullopt);
  }
}

std::vector<action::Deallocate> ClaimTracker::deallocatable_claims(
    const PodConstraints& pod, const std::set<std::string>& pods) const {
  std::vector<action::Deallocate> all;
  for (const ResourceClaimUse& use : pod.resource_claims) {
    const auto* claim = use.is_real() ? object_store_->find<ResourceClaim>(use.claim) : nullptr;
    if (claim == nullptr || !claim->allocation || claim->has_other_users || is_carried(*claim)) {
      continue;
    }
    const auto is_one_of_them = [&pods](const std::string& uid) { return pods.contains(uid); };
    if (std::ranges::all_of(claim->users, is_one_of_them)) {
      all.push_back({claim->name, claim->users});
    }
  }
  return all;
}

}  // namespace kerf
