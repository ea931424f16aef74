#include "controlplane/scheduler/watch_holds.h"

#include <algorithm>
#include <utility>

namespace kerf {
namespace {

bool selects_namespaces_by_label(const Affinity& affinity) {
  const auto by_label = [](const PodAffinityTerm& term) {
    return term.namespace_selector && !term.namespace_selector->requirements.empty();
  };
  return std::ranges::any_of(affinity.pod_affinity, by_label) ||
         std::ranges::any_of(affinity.pod_anti_affinity, by_label);
}

// Returns the reason with which `pod` waits while `kind` cannot be read, or nothing if the pod does
// not need that kind.
std::optional<Reason> reason_to_wait_for(const WatchedKind& kind, const Pod& pod,
                                         bool are_claims_in_use) {
  using enum WatchedKind::NeededBy;
  const PodConstraints& constraints = *pod.constraints;
  const auto reason_if = [](bool is_needed, Reason reason) {
    return is_needed ? std::optional(reason) : std::nullopt;
  };
  const bool has_claims = !constraints.resource_claims.empty();
  switch (kind.needed_by) {
    case kPodsWithVolumes:
      return reason_if(!constraints.volume_claims.empty() || !constraints.disks.empty(),
                       Reason::kVolumeNotReady);
    case kPodsWithClaims:
      return reason_if(has_claims, Reason::kClaimNotReady);
    case kPodsWithClaimsOrGpus:
      return reason_if(has_claims || (are_claims_in_use && !pod.request.gpu.is_none()),
                       Reason::kClaimNotReady);
    case kPodsThatSelectNamespaces:
      return reason_if(selects_namespaces_by_label(*constraints.affinity), Reason::kUnsupported);
    case kNoPod:
      break;
  }
  return std::nullopt;
}

}  // namespace

void WatchHolds::set_unreadable(std::vector<const WatchedKind*> kinds) {
  may_have_changed_ |= kinds != unreadable_;
  unreadable_ = std::move(kinds);
}

std::optional<Hold> WatchHolds::hold_for(const Pod& pod) const {
  if (pod.hold) return std::nullopt;
  for (const WatchedKind* kind : unreadable_) {
    if (const auto reason = reason_to_wait_for(*kind, pod, !pods_with_claims_.empty())) {
      return Hold{*reason, fmt::format("Kerf cannot read {} just now, and needs them to place this "
                                       "pod. The scheduler's log says why.",
                                       kind->path.substr(kind->path.rfind('/') + 1))};
    }
  }
  return std::nullopt;
}

void WatchHolds::note_claims(PodId id, bool has_claims) {
  const bool were_in_use = !pods_with_claims_.empty();
  if (has_claims) {
    pods_with_claims_.insert(id);
  } else {
    pods_with_claims_.erase(id);
  }
  may_have_changed_ |= !unreadable_.empty() && were_in_use == pods_with_claims_.empty();
}

void WatchHolds::apply(std::vector<Event>& events, ClusterView& view) {
  for (Event& event : events) {
    if (auto* pending = std::get_if<event::PodPending>(&event)) {
      note_claims(pending->id, !pending->pod.constraints->resource_claims.empty());
      std::optional<Hold> hold = hold_for(pending->pod);
      pending_[pending->id] = hold ? hold->message : "";
      if (hold) pending->pod.hold = std::move(hold);
    } else if (const auto* bound = std::get_if<event::PodBound>(&event)) {
      note_claims(bound->id, !bound->bound_pod.constraints->resource_claims.empty());
      pending_.erase(bound->id);
    } else if (const auto* removed = std::get_if<event::PodRemoved>(&event)) {
      note_claims(removed->id, false);
      pending_.erase(removed->id);
    }
  }
  if (!std::exchange(may_have_changed_, false)) return;
  for (auto& [id, last_message] : pending_) {
    const PendingPod* latest = view.find_pending(id);
    if (latest == nullptr) continue;
    std::optional<Hold> hold = hold_for(latest->object.pod);
    const std::string message = hold ? hold->message : "";
    if (std::exchange(last_message, message) == message) continue;
    Pod pod = latest->object.pod;
    if (hold) pod.hold = std::move(hold);
    events.emplace_back(event::PodPending{id, std::move(pod)});
  }
}

}  // namespace kerf
