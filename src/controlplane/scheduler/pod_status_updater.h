#pragma once

#include <map>

#include "k8s/client/event_recorder.h"
#include "k8s/informers/cluster_view.h"
#include "scheduler/status_report.h"

namespace kerf {

// Tells the owners of waiting pods why they wait, in the PodScheduled condition and an event. A pod
// has at most one write under way, which carries the latest explanation.
class PodStatusUpdater {
 public:
  PodStatusUpdater(Api& api, ClusterView& view, EventRecorder& events)
      : api_(&api), view_(&view), events_(&events), queue_(api, kMaxInFlight) {}

  // `judged` is the pod as the engine has it, and null if a later turn has placed it.
  void explain(PodId id, const Refusal& refusal, const Pod* engine_pod);
  void explain(PodId id, Explanation why);
  // Adds to its explanation where the pod is in line. Returns whether that takes a write.
  bool set_queue_position(const QueuePosition& position);
  // The pod waits no longer.
  void withdraw(PodId id);

  void pump();

 private:
  static constexpr std::size_t kMaxInFlight = 8;
  // Within this time, a change in the counts of nodes alone is not worth a write.
  static constexpr Millis kQuietTime{30'000};
  // A claim is made after its pod, or just before it. That is not worth a word at once.
  static constexpr Millis kTimeForAClaim{5000};

  struct Task {
    std::optional<Explanation> wanted;
    Explanation sent;
    bool needs_event = false;
  };

  void report(PodId id, PendingPod& pod, const Refusal& refusal, const Request& request);
  Task& write_soon(PodId id, const PendingPod& pod);
  std::optional<HttpRequest> prepare(PodId id);
  WriteQueue::Verdict on_response(PodId id, const HttpResponse& response);

  const Api* api_;
  ClusterView* view_;
  EventRecorder* events_;
  WriteQueue queue_;
  std::map<PodId, Refusal> delayed_;  // The first was seen first.
  std::map<PodId, Task> tasks_;       // One for each pod that has a write queued or in flight.
};

}  // namespace kerf
