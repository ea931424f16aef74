#include "controlplane/scheduler/evictor.h"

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
    case action::Evict::Cause::kRollback:
      break;
  }
  return fmt::format("Evicted because the rest of the gang {} could not be started.", name);
}

}  // namespace

void Evictor::evict(const action::Evict& action) {
  const ObjectRef* pod = view_->find_ref(action.pod);
  if (pod == nullptr) return;
  const auto prepare = [this, id = action.pod]() -> std::optional<HttpRequest> {
    const ObjectRef* still_there = view_->find_ref(id);
    if (still_there == nullptr) return std::nullopt;
    return eviction_request(still_there->name_space, still_there->name, still_there->uid);
  };
  queue_.push(
      {prepare, [this, attempt = Attempt{action, *pod}](const HttpResponse& response) mutable {
         return judge(attempt, response);
       }});
}

WriteQueue::Verdict Evictor::judge(Attempt& attempt, const HttpResponse& response) {
  const ObjectRef& pod = attempt.pod;
  const std::string name = pod.name_space + '/' + pod.name;
  if (response.status == 404) return WriteQueue::Verdict::kDone;
  if (response.ok()) {
    const std::string why = why_evicted(attempt.action);
    const bool is_rollback = attempt.action.cause == action::Evict::Cause::kRollback;
    log::write(log::Level::kInfo, "evicted a pod", {{"pod", name}, {"why", why}});
    metrics_->count_eviction(attempt.action.cause);
    events_->record({"Pod", pod.name_space, pod.name, pod.uid, is_rollback,
                     is_rollback ? "GangRolledBack" : "Preempted", why});
    return WriteQueue::Verdict::kDone;
  }
  log::write(log::Level::kWarning, "cannot evict a pod",
             {{"pod", name}, {"error", describe_failure(response)}});
  if (!attempt.first_refused) attempt.first_refused = api_->now();
  if (api_->now() < *attempt.first_refused + kPatience) return WriteQueue::Verdict::kTryAgain;
  view_->add(event::EvictionFailed{attempt.action.pod});
  return WriteQueue::Verdict::kDone;
}

void Evictor::release(const action::Release& action) {
  const auto prepare = [this, action]() -> std::optional<HttpRequest> {
    const ObjectRef* reservation = view_->find_ref(action.pod);
    if (reservation == nullptr) return std::nullopt;
    return reservation_ended_request(*reservation, action.cause, api_->now());
  };
  queue_.push({prepare, [](const HttpResponse& response) {
                 if (response.ok()) return WriteQueue::Verdict::kDone;
                 log::warn("cannot end a reservation: {}", describe_failure(response));
                 return WriteQueue::Verdict::kTryAgain;
               }});
}

}  // namespace kerf
