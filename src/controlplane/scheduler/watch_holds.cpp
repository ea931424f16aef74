#include "controlplane/scheduler/watch_holds.h"

#include <algorithm>
#include <string_view>

namespace kerf {
namespace {

bool selects_namespaces_by_label(const Affinity& affinity) {
  const auto by_label = [](const PodAffinityTerm& term) {
    return term.namespace_selector && !term.namespace_selector->requirements.empty();
  };
  return std::ranges::any_of(affinity.pod_affinity, by_label) ||
         std::ranges::any_of(affinity.pod_anti_affinity, by_label);
}

// The reason with which `pod` waits while the collection at `path` cannot be read. Absent if it
// does not need that collection.
std::optional<Reason> need_of(const Pod& pod, std::string_view path, bool are_claims_in_use) {
  const PodConstraints& constraints = *pod.constraints;
  if (path.starts_with("/apis/storage.k8s.io/") || path.starts_with("/api/v1/persistentvolume")) {
    if (!constraints.volume_claims.empty() || !constraints.disks.empty())
      return Reason::kVolumeNotReady;
  } else if (path.starts_with("/apis/resource.k8s.io/")) {
    // These two say which GPUs the claims of other pods hold.
    const bool tells_of_gpus = path == kResourceClaimsPath || path.ends_with("/resourceslices");
    if (!constraints.resource_claims.empty() ||
        (tells_of_gpus && are_claims_in_use && !pod.request.gpu.is_none())) {
      return Reason::kClaimNotReady;
    }
  } else if (path == "/api/v1/namespaces" && selects_namespaces_by_label(*constraints.affinity)) {
    return Reason::kUnsupported;
  }
  return std::nullopt;
}

}  // namespace

void WatchHolds::set_unreadable(std::vector<std::string> paths) {
  may_have_changed_ |= paths != unreadable_;
  unreadable_ = std::move(paths);
}

std::optional<Hold> WatchHolds::hold_for(const Pod& pod) const {
  if (pod.hold) return std::nullopt;
  for (const std::string& path : unreadable_) {
    if (const auto reason = need_of(pod, path, !pods_with_claims_.empty())) {
      return Hold{*reason, fmt::format("Kerf cannot read {} just now, and needs them to place this "
                                       "pod. The scheduler's log says why.",
                                       path.substr(path.rfind('/') + 1))};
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
  for (auto& [id, told] : pending_) {
    const PendingPod* latest = view.find_pending(id);
    if (latest == nullptr) continue;
    std::optional<Hold> hold = hold_for(latest->object.pod);
    const std::string message = hold ? hold->message : "";
    if (std::exchange(told, message) == message) continue;
    Pod pod = latest->object.pod;
    if (hold) pod.hold = std::move(hold);
    events.emplace_back(event::PodPending{id, std::move(pod)});
  }
}

}  // namespace kerf
