#include "controlplane/scheduler/eviction_executor.h"

#include <string>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "controlplane/scheduler/reservation_requests.h"

namespace kerf {
namespace {

std::string why_evicted(const action::Evict& action) {
  const std::string cause = fmt::format("Evicted {}.", describe(action.cause, action.for_whom));
  return action.preemptor.empty()
             ? cause
             : fmt::format("{} The room goes to {}.", cause, in_quotes(action.preemptor));
}

const char* event_reason_of(EvictionCause cause) {
  if (is_a_preemption(cause)) return "Preempted";
  if (cause == EvictionCause::kIdle) return "IdleGpus";
  if (cause == EvictionCause::kTimeLimit) return "TimeLimitExceeded";
  return cause == EvictionCause::kMaintenance ? "Maintenance" : "GangRolledBack";
}

}  // namespace

// A clock that is ahead must not end a pod early. The engine tries again after a failure.
void EvictionExecutor::evict(const action::Evict& action) {
  if (action.cause != EvictionCause::kTimeLimit && action.cause != EvictionCause::kMaintenance) {
    send(action);
    return;
  }
  warner_.after_warning(action.pod, [this, action](bool is_time) {
    if (is_time) {
      send(action);
    } else {
      view_->add(event::EvictionFailed{action.pod});
    }
  });
}

void EvictionExecutor::send(const action::Evict& action) {
  const auto on_evicted = [this, action] {
    metrics_->count_eviction(action.cause);
    if (is_a_preemption(action.cause)) metrics_->allocations().note_preempted(action.pod);
  };
  const auto is_still_needed = [this, id = action.pod, cause = action.cause] {
    return engine_->needs_eviction_of(id, cause);
  };
  evictor_.evict(
      {.find_pod = [this, id = action.pod] { return view_->find_ref(id); },
       .reason = event_reason_of(action.cause),
       .message = why_evicted(action),
       .is_warning = !is_a_preemption(action.cause),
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
