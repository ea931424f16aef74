#include "controlplane/scheduler/eviction_executor.h"

#include <string>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "controlplane/scheduler/reservation_requests.h"

namespace kerf {
namespace {

std::string why_evicted(const action::Evict& action) {
  const std::string name = in_quotes(action.for_whom);
  switch (action.cause) {
    case action::Evict::Cause::kPriority:
      return fmt::format("Evicted for {}, which has a higher priority.", name);
    case action::Evict::Cause::kReclaim:
      return fmt::format("Evicted because it had borrowed what the queue {} is guaranteed.", name);
    case action::Evict::Cause::kMemberLost:
      return fmt::format(
          "Evicted because the gang {} lost a member, and it was not replaced in time.", name);
    case action::Evict::Cause::kRollback:
      break;
  }
  return fmt::format("Evicted because the rest of the gang {} could not be started.", name);
}

}  // namespace

void EvictionExecutor::evict(const action::Evict& action) {
  using enum action::Evict::Cause;
  const bool is_a_preemption = action.cause == kPriority || action.cause == kReclaim;
  const std::string reason = is_a_preemption ? "Preempted" : "GangRolledBack";
  const ObjectRef* pod = view_->find_ref(action.pod);
  const Membership* known = pod != nullptr ? view_->workloads().membership_of(pod->uid) : nullptr;
  const auto on_evicted = [this, action, reason, name_space = pod != nullptr ? pod->name_space : "",
                           membership = known != nullptr ? *known : Membership()] {
    metrics_->count_eviction(action.cause);
    workload_events_->note_evicted(name_space, membership, reason, why_evicted(action));
  };
  const auto is_still_needed = [this, is_a_preemption, id = action.pod] {
    return !is_a_preemption || engine_->needs_eviction_of(id);
  };
  evictor_.evict(
      {.find_pod = [this, id = action.pod] { return view_->find_ref(id); },
       .reason = reason,
       .message = why_evicted(action),
       .is_warning = !is_a_preemption,
       .ends_if_not_found = true,
       .timeout = kEvictionTimeout,
       .purpose = why_evicted(action),
       .is_still_needed = is_still_needed,
       .on_evicted = on_evicted,
       .on_giving_up = [this, id = action.pod] { view_->add(event::EvictionFailed{id}); }});
}

void EvictionExecutor::release(const action::Release& action) {
  const auto prepare = [this, action]() -> std::optional<HttpRequest> {
    const ObjectRef* reservation = view_->find_ref(action.pod);
    if (reservation == nullptr) return std::nullopt;
    return reservation_ended_request(*reservation, action.cause, api_->now());
  };
  evictor_.push({prepare, [](const HttpResponse& response) {
                   if (response.ok()) return WriteQueue::Verdict::kDone;
                   log::warn("cannot end a reservation: {}", describe_failure(response));
                   return WriteQueue::Verdict::kTryAgain;
                 }});
}

}  // namespace kerf
