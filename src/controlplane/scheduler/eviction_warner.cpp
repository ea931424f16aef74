#include "controlplane/scheduler/eviction_warner.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "controlplane/scheduler/pod_requests.h"
#include "k8s/fields/timestamp.h"

namespace kerf {

void EvictionWarner::warn(const action::Warn& action) {
  const PodId id = action.eviction.pod;
  Warning& warning = warnings_[id];
  warning.wanted = action;
  if (std::exchange(warning.is_queued, true)) return;
  const auto sent_at = std::make_shared<Millis>();
  const auto prepare = [this, id, sent_at]() -> std::optional<HttpRequest> {
    const ObjectRef* pod = view_->find_ref(id);
    if (pod == nullptr) {
      warnings_.erase(id);
      return std::nullopt;
    }
    Warning& own = warnings_.at(id);
    own.sent = own.wanted;
    *sent_at = api_->now();
    return eviction_warning_request(
        *pod, own.sent.at,
        kEvictionCauseNames.at(static_cast<std::size_t>(own.sent.eviction.cause)));
  };
  queue_.push({prepare, [this, id, sent_at](const HttpResponse& response) {
                 return on_response(id, response, *sent_at);
               }});
}

void EvictionWarner::record_events(const ObjectRef& pod, const action::Warn& warning) {
  const std::string reason = warning.at ? "EvictionNotice" : "EvictionCancelled";
  const std::string message =
      warning.at ? fmt::format("It may be evicted from {} on, {}.", format_timestamp(*warning.at),
                               describe(warning.eviction.cause, warning.eviction.for_whom))
                 : "The eviction that it was warned of is no longer needed.";
  log::write(log::Level::kInfo, "warned a pod",
             {{"pod", namespaced_name(pod.name_space, pod.name)}, {"why", message}});
  events_->record(
      {"Pod", pod.name_space, pod.name, pod.uid, warning.at.has_value(), reason, message});
  const Membership* membership = view_->workloads().membership_of(pod.uid);
  if (membership != nullptr && warning.at) {
    workload_events_->note_evicted(
        pod.name_space, *membership, reason,
        fmt::format("The pod {} has been warned. {}", pod.name, message));
  }
}

WriteQueue::Verdict EvictionWarner::on_response(PodId id, const HttpResponse& response,
                                                Millis sent_at) {
  Warning& warning = warnings_.at(id);
  // The header has whole seconds, and the server wrote it after the request was sent.
  if (response.date) clock_lead_ = std::max(sent_at - *response.date - Millis(1000), Millis());
  const ObjectRef* pod = view_->find_ref(id);
  if (pod != nullptr && response.ok()) record_events(*pod, warning.sent);
  if (response.ok() ? warning.sent != warning.wanted : !is_final_refusal(response)) {
    return WriteQueue::Verdict::kTryAgain;
  }
  if (pod != nullptr && !response.ok()) {
    log::write(log::Level::kWarning, "cannot warn a pod",
               {{"pod", namespaced_name(pod->name_space, pod->name)},
                {"error", describe_failure(response)}});
  }
  warning.is_queued = false;
  if (warning.then) std::exchange(warning.then, nullptr)(is_time_for(warning));
  return WriteQueue::Verdict::kDone;
}

bool EvictionWarner::is_time_for(const Warning& warning) const {
  return warning.wanted.at && *warning.wanted.at + clock_lead_ <= api_->now();
}

void EvictionWarner::after_warning(PodId id, std::function<void(bool is_time)> then) {
  Warning* warning = find_or_null(warnings_, id);
  if (warning != nullptr && warning->is_queued) {
    warning->then = std::move(then);
  } else {
    then(warning == nullptr || is_time_for(*warning));
  }
}

void EvictionWarner::pump() {
  constexpr Millis kBetweenSweeps{10'000};
  queue_.pump();
  if (api_->now() < next_sweep_at_) return;
  next_sweep_at_ = api_->now() + kBetweenSweeps;
  std::erase_if(warnings_, [this](const auto& one) {
    return !one.second.is_queued && view_->find_ref(one.first) == nullptr;
  });
}

}  // namespace kerf
