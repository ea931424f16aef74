#include "controlplane/scheduler/owner_lookups.h"

namespace kerf {

void OwnerLookups::pump() {
  for (const AwaitedOwner& owner : view_->take_newly_awaited_owners()) {
    if (deadlines_.insert_or_assign(owner, api_->now() + kTimeout).second) look_up(owner);
  }
  std::erase_if(deadlines_, [this](const auto& entry) {
    if (entry.second <= api_->now()) view_->stop_awaiting(entry.first);
    return !view_->awaits(entry.first);
  });
  queue_.pump();
}

void OwnerLookups::look_up(const AwaitedOwner& owner) {
  const WorkloadKind& kind = *view_->workload_kinds().find(owner.ref.api_version, owner.ref.kind);
  informers_->poll_owners(kind);
  const auto prepare = [this, owner, &kind]() -> std::optional<HttpRequest> {
    if (!view_->awaits(owner)) return std::nullopt;
    return HttpRequest{.path = path_in_namespace(owner.name_space, kind.resource, owner.ref.name,
                                                 "apis/" + kind.api_version),
                       .timeout = kTimeout};
  };
  const auto on_response = [this, owner](const HttpResponse& response) {
    JsonDocument document;
    const auto object = document.parse(response.body);
    const bool is_another = response.ok() && object && !owner.ref.uid.empty() &&
                            (*object)["metadata"]["uid"].text() != owner.ref.uid;
    if (is_another || response.status == 403 || response.status == 404) {
      view_->stop_awaiting(owner);
      deadlines_.erase(owner);
    } else if (response.ok() && deadlines_.contains(owner)) {
      deadlines_.at(owner) = api_->now() + kWatchTimeout;
    }
    return WriteQueue::Verdict::kDone;
  };
  queue_.push({prepare, on_response});
}

}  // namespace kerf
