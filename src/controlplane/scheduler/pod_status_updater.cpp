#include "controlplane/scheduler/pod_status_updater.h"

#include "base/log.h"
#include "base/text.h"
#include "controlplane/scheduler/pod_requests.h"
#include "controlplane/scheduler/reservation_requests.h"
#include "k8s/fields/timestamp.h"

namespace kerf {
namespace {

// "Unschedulable" makes autoscalers buy nodes, so it is used only when a node would help.
const char* condition_reason(Reason reason) {
  if (reason == Reason::kUnsupported) return "UnsupportedConstraint";
  if (reason == Reason::kInvalid) return "InvalidRequest";
  if (reason == Reason::kVolumeNotReady) return "VolumeNotReady";
  if (reason == Reason::kClaimNotReady) return "ClaimNotReady";
  if (reason == Reason::kMissedWebhook) return "MissedWebhook";
  if (reason == Reason::kNoQueue) return "QueueNotReady";
  if (reason == Reason::kQueueAtLimit) return "QueueAtLimit";
  if (reason == Reason::kGangIncomplete) return "GangIncomplete";
  if (reason == Reason::kGangTimedOut) return "GangTimedOut";
  if (reason == Reason::kPreempting) return "Preempting";
  if (reason == Reason::kAwaitingKubelet) return "WaitingForKubelet";
  if (reason == Reason::kRunTimeTooLong) return "RunTimeTooLong";
  if (reason == Reason::kBeginsLater) return "BeginsLater";
  return "Unschedulable";
}

constexpr std::string_view kPositionPrefix = " In line";
constexpr std::string_view kForecastPrefix = " It is likely to start around ";
constexpr Millis kBetweenForecasts{600'000};
constexpr Millis kMinute{60'000};

// A position far back is rounded, so that the start of one pod does not rewrite every pending pod.
std::string describe_position(const QueuePosition& position) {
  std::size_t passed = 0;
  for (std::size_t tens = 10; tens < position.position; tens *= 10) {
    for (const std::size_t step : {2 * tens, 5 * tens, 10 * tens}) {
      if (step < position.position) passed = step;
    }
  }
  return fmt::format("{}{}, it is {}.{}", kPositionPrefix,
                     position.queue.empty() ? "" : " in the queue " + in_quotes(position.queue),
                     passed > 0 ? fmt::format("beyond number {}", passed)
                                : fmt::format("number {}", position.position),
                     position.expected_start ? " It is expected to start by " +
                                                   format_timestamp(*position.expected_start) + '.'
                                             : "");
}

}  // namespace

void PodStatusUpdater::explain(PodId id, const Refusal& refusal, const Pod* engine_pod) {
  PendingPod* pod = view_->find_pending(id);
  delayed_.erase(id);
  if (pod == nullptr) return;
  const bool has_a_workload = !pod->object.pod.constraints->scheduling->workload.kind.empty();
  const bool lacks_an_object = refusal.reason == Reason::kClaimNotReady ||
                               (refusal.reason == Reason::kGangIncomplete && has_a_workload);
  if (lacks_an_object && api_->now() < pod->seen_at + kTimeToAppear) {
    delayed_[id] = refusal;
    return;
  }
  report(id, *pod, refusal, (engine_pod != nullptr ? *engine_pod : pod->object.pod).request);
}

void PodStatusUpdater::report(PodId id, PendingPod& pod, const Refusal& refusal,
                              const Request& request) {
  if (!refusal.nodes.empty() && pod.last_reported && pod.last_reported->first == refusal.reason &&
      refusal.budget.empty() && !refusal.min_run_time &&
      api_->now() < pod.last_reported->second + kQuietTime && !tasks_.contains(id)) {
    return;
  }
  if (!waits_for_capacity(refusal.reason)) {
    pod.position_text.clear();
    pod.forecast_text.clear();
  }
  explain(id, {condition_reason(refusal.reason), kerf::explain(refusal, request),
               pod.object.is_a_reservation() ? "" : refusal.nominated_node});
  pod.last_reported = {refusal.reason, api_->now()};
}

void PodStatusUpdater::pump(bool gives_way) {
  for (; !delayed_.empty(); delayed_.erase(delayed_.begin())) {
    const auto& [id, refusal] = *delayed_.begin();
    PendingPod* pod = view_->find_pending(id);
    if (pod == nullptr) continue;
    if (api_->now() < pod->seen_at + kTimeToAppear) break;
    report(id, *pod, refusal, pod->object.pod.request);
  }
  queue_.pump_up_to(gives_way ? 1 : kMaxInFlight);
}

void PodStatusUpdater::explain(PodId id, Explanation why) {
  PendingPod* pod = view_->find_pending(id);
  if (pod == nullptr) return;
  pod->why = std::move(why);
  // The position that an earlier leader wrote stands until this leader has computed its own.
  const std::string& current = pod->object.why_unscheduled.message;
  if (pod->position_text.empty() &&
      current.starts_with(pod->why.message + std::string(kPositionPrefix))) {
    const std::string rest = current.substr(pod->why.message.size());
    pod->position_text = rest.substr(0, rest.find(kForecastPrefix));
    if (pod->forecast_text.empty()) pod->forecast_text = rest.substr(pod->position_text.size());
  }
  write_soon(id, *pod).needs_event = true;
}

bool PodStatusUpdater::set_queue_position(const QueuePosition& position) {
  PendingPod* pod = view_->find_pending(position.pod);
  if (pod == nullptr || pod->why.reason.empty()) return false;
  // The pod may have been refused for another reason since the position was computed.
  if (pod->last_reported && !waits_for_capacity(pod->last_reported->first)) return false;
  std::string text = describe_position(position);
  if (pod->position_text == text) return false;
  pod->position_text = std::move(text);
  write_soon(position.pod, *pod);
  return true;
}

bool PodStatusUpdater::set_forecast(PodId id, const std::optional<WaitRange>& range,
                                    Millis made_at) {
  PendingPod* pod = view_->find_pending(id);
  if (pod == nullptr || !pod->last_reported || !waits_for_capacity(pod->last_reported->first)) {
    return false;
  }
  const auto [earliest, latest] = pod->forecast_span;
  const bool is_still_right =
      range && earliest <= made_at + range->p50 && made_at + range->p50 <= latest;
  if (pod->forecast_text.empty()
          ? !range || range->p50 < kMinute
          : is_still_right || made_at < pod->forecast_written_at + kBetweenForecasts) {
    return false;
  }
  pod->forecast_text.clear();
  pod->forecast_written_at = made_at;
  if (range) {
    const auto minute_of = [made_at](Millis wait) {
      return format_timestamp(kMinute * ((made_at + wait).count() / kMinute.count()));
    };
    pod->forecast_span = {made_at + range->p10, made_at + range->p90};
    pod->forecast_text =
        fmt::format("{}{}, with an 80% chance between {} and {}.", kForecastPrefix,
                    minute_of(range->p50), minute_of(range->p10), minute_of(range->p90 + kMinute));
  }
  write_soon(id, *pod);
  return true;
}

void PodStatusUpdater::set_scale_up_notes(std::span<const ScaleUpPlan::Note> notes) {
  std::set<PodId> without = std::exchange(with_scale_up_notes_, {});
  for (const ScaleUpPlan::Note& note : notes) {
    for (const PodId id : note.pods) {
      set_scale_up_note(id, note);
      with_scale_up_notes_.insert(id);
      without.erase(id);
    }
  }
  for (const PodId id : without) set_scale_up_note(id, {});
}

void PodStatusUpdater::set_scale_up_note(PodId id, const ScaleUpPlan::Note& note) {
  PendingPod* pod = view_->find_pending(id);
  if (pod == nullptr || pod->scale_up_text == note.text) return;
  pod->scale_up_text = note.text;
  pod->awaits_nodes = note.awaits_nodes;
  if (!pod->why.reason.empty()) write_soon(id, *pod).needs_event = true;
}

PodStatusUpdater::Task& PodStatusUpdater::write_soon(PodId id, const PendingPod& pod) {
  const auto [task, is_new] = tasks_.try_emplace(id);
  Explanation& wanted = task->second.wanted.emplace(pod.why);
  if (hides_from_autoscalers_ && wanted.reason == "Unschedulable") {
    wanted.reason = pod.awaits_nodes ? "WaitingForNodes" : "WaitingForCapacity";
    // The engine's own words would say that the pod can never fit, if its group has no node yet.
    if (pod.awaits_nodes) wanted.message.clear();
    if (!wanted.message.empty() && !pod.scale_up_text.empty()) wanted.message += ' ';
    wanted.message += pod.scale_up_text;
  }
  wanted.message += pod.position_text + pod.forecast_text;
  if (is_new) {
    queue_.push({[this, id] { return prepare(id); },
                 [this, id](const HttpResponse& response) { return on_response(id, response); }});
  }
  return task->second;
}

void PodStatusUpdater::withdraw(PodId id) {
  delayed_.erase(id);
  if (const auto task = tasks_.find(id); task != tasks_.end()) task->second.wanted.reset();
  if (PendingPod* pod = view_->find_pending(id)) {
    workload_events_->note_placed(pod->object);
    pod->last_reported.reset();
    pod->why = {};
    pod->position_text.clear();
    pod->forecast_text.clear();
  }
}

std::optional<HttpRequest> PodStatusUpdater::prepare(PodId id) {
  Task& task = tasks_.at(id);
  const PendingPod* pod = view_->find_pending(id);
  if (pod == nullptr || !task.wanted || *task.wanted == pod->object.why_unscheduled) {
    tasks_.erase(id);
    return std::nullopt;
  }
  task.sent = *task.wanted;
  const auto request =
      pod->object.is_a_reservation() ? reservation_waits_request : unscheduled_condition_request;
  return request(pod->object, task.sent, api_->now());
}

WriteQueue::Verdict PodStatusUpdater::on_response(PodId id, const HttpResponse& response) {
  Task& task = tasks_.at(id);
  const PendingPod* pod = view_->find_pending(id);
  if (pod != nullptr && response.ok() && task.needs_event) {
    task.needs_event = task.wanted != task.sent;
    log::write(log::Level::kInfo, "a pod waits",
               {{"pod", pod->object.full_name()},
                {"reason", task.sent.reason},
                {"why", task.sent.message}});
    events_->record(event_about(pod->object, false, task.sent.message));
    workload_events_->note_waiting(pod->object, task.sent);
  } else if (pod != nullptr && is_final_refusal(response)) {
    log::write(log::Level::kWarning, "cannot write to a pod's status why it waits",
               {{"pod", pod->object.full_name()}, {"error", describe_failure(response)}});
  }
  const bool settled = response.ok() ? task.wanted == task.sent : is_final_refusal(response);
  if (!settled) return WriteQueue::Verdict::kTryAgain;
  tasks_.erase(id);
  return WriteQueue::Verdict::kDone;
}

}  // namespace kerf
