#include "k8s/client/event_recorder.h"

#include <algorithm>

#include "base/clock.h"
#include "base/json_output.h"
#include "base/log.h"
#include "k8s/fields/timestamp.h"

namespace kerf {

void EventRecorder::record(KubeEvent notice) {
  if (waiting_.size() >= kMostWaiting) {
    waiting_.pop_front();
    ++dropped_;
  }
  waiting_.emplace_back(std::move(notice), wall_now());
}

void EventRecorder::pump() {
  constexpr std::size_t kMostPrepared = 32;
  const Millis elapsed = api_->now() - std::exchange(counted_at_, api_->now());
  allowance_ = std::min(allowance_ + (per_second_ * std::min(elapsed, Millis(1000)).count()),
                        per_second_ * 1000);
  while (!waiting_.empty() && queue_.unsent() + queue_.to_repeat() < kMostPrepared &&
         (per_second_ == 0 || allowance_ >= 1000)) {
    if (per_second_ > 0) allowance_ -= 1000;
    const auto judge = [this, tries = 0](const HttpResponse& response) mutable {
      if (response.ok()) return WriteQueue::Verdict::kDone;
      if (!is_final_refusal(response) && ++tries < 3) return WriteQueue::Verdict::kTryAgain;
      // Only now and then, as what stops one event stops them all.
      if (dropped_++ % 1000 == 0) {
        log::warn("cannot record an event: {}", describe_failure(response));
      }
      return WriteQueue::Verdict::kDone;
    };
    const auto& [notice, time] = waiting_.front();
    queue_.push({[request = request_for(notice, time)] { return std::optional(request); }, judge});
    waiting_.pop_front();
  }
  queue_.pump();
}

HttpRequest EventRecorder::request_for(const KubeEvent& notice, Millis time) const {
  const std::string timestamp = format_timestamp(time);
  const JsonValue body = {
      {"type", notice.warning ? "Warning" : "Normal"},
      {"reason", notice.reason},
      {"message", notice.message},
      {"count", 1},
      {"firstTimestamp", timestamp},
      {"lastTimestamp", timestamp},
      {"source", {{"component", component_}}},
      {"metadata", {{"generateName", notice.uid + '-'}}},
      {"involvedObject",
       {{"apiVersion", notice.kind == "Reservation" ? "kerf.dev/v1alpha1" : "v1"},
        {"kind", notice.kind},
        {"namespace", notice.name_space},
        {"name", notice.name},
        {"uid", notice.uid}}}};
  return json_request(
      "POST",
      path_in_namespace(notice.name_space.empty() ? "default" : notice.name_space, "events"),
      to_json_text(body));
}

}  // namespace kerf
