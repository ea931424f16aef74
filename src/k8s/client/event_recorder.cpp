#include "k8s/client/event_recorder.h"

#include <algorithm>

#include "base/clock.h"
#include "base/json_output.h"
#include "base/log.h"
#include "k8s/fields/timestamp.h"

namespace kerf {

void EventRecorder::record(KubeEvent event) {
  if (waiting_.size() >= kMaxWaiting) {
    waiting_.pop_front();
    ++dropped_;
  }
  waiting_.emplace_back(std::move(event), wall_now());
}

void EventRecorder::pump() {
  constexpr std::size_t kMaxPrepared = 32;
  const Millis elapsed = api_->now() - std::exchange(refilled_at_, api_->now());
  tokens_ = std::min(tokens_ + (per_second_ * std::min(elapsed, Millis(1000)).count()),
                     per_second_ * 1000);
  while (!waiting_.empty() && queue_.unsent() + queue_.to_repeat() < kMaxPrepared &&
         (per_second_ == 0 || tokens_ >= 1000)) {
    if (per_second_ > 0) tokens_ -= 1000;
    const auto on_response = [this, tries = 0](const HttpResponse& response) mutable {
      if (response.ok()) return WriteQueue::Verdict::kDone;
      if (!is_final_refusal(response) && ++tries < 3) return WriteQueue::Verdict::kTryAgain;
      // What stops one event usually stops them all, so only some failures are logged.
      if (dropped_++ % 1000 == 0) {
        log::warn("cannot record an event: {}", describe_failure(response));
      }
      return WriteQueue::Verdict::kDone;
    };
    const auto& [event, time] = waiting_.front();
    queue_.push(request_for(event, time), on_response);
    waiting_.pop_front();
  }
  queue_.pump();
}

HttpRequest EventRecorder::request_for(const KubeEvent& event, Millis time) const {
  const std::string timestamp = format_timestamp(time);
  const char* usual_version = event.kind == "Reservation" ? "kerf.dev/v1alpha1" : "v1";
  const JsonValue body = {
      {"type", event.warning ? "Warning" : "Normal"},
      {"reason", event.reason},
      {"message", event.message},
      {"count", 1},
      {"firstTimestamp", timestamp},
      {"lastTimestamp", timestamp},
      {"source", {{"component", component_}}},
      {"metadata", {{"generateName", event.uid + '-'}}},
      {"involvedObject",
       {{"apiVersion", event.api_version.empty() ? usual_version : event.api_version},
        {"kind", event.kind},
        {"namespace", event.name_space},
        {"name", event.name},
        {"uid", event.uid}}}};
  return json_request(
      "POST", path_in_namespace(event.name_space.empty() ? "default" : event.name_space, "events"),
      to_json_text(body));
}

}  // namespace kerf
