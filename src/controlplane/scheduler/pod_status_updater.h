#pragma once

#include <map>
#include <set>
#include <span>

#include "controlplane/controllers/workload_events.h"
#include "k8s/informers/cluster_view.h"
#include "model/forecast.h"
#include "scheduler/status_report.h"
#include "tools/autoscale/scale_up_plan.h"

namespace kerf {

// Reports why each pending pod waits, in its PodScheduled condition and in a FailedScheduling
// event. A pod has at most one write in progress, which carries the latest explanation.
class PodStatusUpdater {
 public:
  PodStatusUpdater(Api& api, ClusterView& view, EventRecorder& events,
                   WorkloadEvents& workload_events)
      : api_(&api),
        view_(&view),
        events_(&events),
        workload_events_(&workload_events),
        queue_(api, kMaxInFlight) {}

  // Reports the engine's refusal. `engine_pod` is the pod as the engine has it, or null if a later
  // scheduling attempt has placed it.
  void explain(PodId id, const Refusal& refusal, const Pod* engine_pod);
  // Reports a reason that does not come from the engine, such as a failed bind.
  void explain(PodId id, Explanation why);
  // Appends a pod's queue position to its explanation. Returns whether that takes a write.
  bool set_queue_position(const QueuePosition& position);
  // Appends the forecast that was made at `made_at`, or drops the last one if there is no `range`.
  // A forecast that has been written stands while it is roughly right. Returns whether it takes a
  // write.
  bool set_forecast(PodId id, const std::optional<WaitRange>& range, Millis made_at);
  // From now on, no pod gets the reason Unschedulable, since stand-ins ask for its node.
  void hide_from_autoscalers() { hides_from_autoscalers_ = true; }
  // Replaces the notes of the last plan.
  void set_scale_up_notes(std::span<const ScaleUpPlan::Note> notes);
  // Drops the explanation of a pod that is about to be bound.
  void withdraw(PodId id);

  // Sends the requests that are due. If it `gives_way` to more urgent writes, it sends one at a
  // time.
  void pump(bool gives_way);

 private:
  // The statuses of a long backlog must leave the API server time for a bind.
  static constexpr std::size_t kMaxInFlight = 4;
  // Within this time, a change in the counts of nodes alone is not worth a write.
  static constexpr Millis kQuietTime{30'000};
  // A pod's claim and the other pods of its workload are created at about the same time as the pod.
  // So that one is missing is reported only after this time.
  static constexpr Millis kTimeToAppear{5000};

  // The write in progress for one pod.
  struct Task {
    std::optional<Explanation> wanted;  // Absent once the explanation has been withdrawn.
    Explanation sent;
    bool needs_event = false;
  };

  void report(PodId id, PendingPod& pod, const Refusal& refusal, const Request& request);
  void set_scale_up_note(PodId id, const ScaleUpPlan::Note& note);
  Task& write_soon(PodId id, const PendingPod& pod);
  std::optional<HttpRequest> prepare(PodId id);
  WriteQueue::Verdict on_response(PodId id, const HttpResponse& response);

  const Api* api_;
  ClusterView* view_;
  EventRecorder* events_;
  WorkloadEvents* workload_events_;
  WriteQueue queue_;
  bool hides_from_autoscalers_ = false;
  std::set<PodId> with_scale_up_notes_;
  std::map<PodId, Refusal> delayed_;  // Refusals that wait for kTimeToAppear, oldest pod first.
  std::map<PodId, Task> tasks_;       // One for each pod that has a write queued or in flight.
};

}  // namespace kerf
