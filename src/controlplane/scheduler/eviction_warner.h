#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>

#include "controlplane/controllers/workload_events.h"
#include "k8s/client/event_recorder.h"
#include "k8s/client/write_queue.h"
#include "k8s/informers/cluster_view.h"
#include "scheduler/framework/events.h"

namespace kerf {

// Carries out the engine's Warn actions. It annotates the pod with the time and the cause of its
// eviction, and records an event on the pod and on its workload.
//
// The responses also tell how far this process's clock is ahead of the API server's, by which pods
// have their start times.
class EvictionWarner {
 public:
  EvictionWarner(Api& api, const ClusterView& view, EventRecorder& events,
                 WorkloadEvents& workload_events)
      : api_(&api),
        view_(&view),
        events_(&events),
        workload_events_(&workload_events),
        queue_(api, kMaxInFlight) {}

  void warn(const action::Warn& action);
  // Calls `then` once the pod's warning has been written or refused, which may be at once. Its
  // argument says whether the time in that warning has come, by the API server's clock too.
  void after_warning(PodId id, std::function<void(bool is_time)> then);

  // Sends the requests that are due.
  void pump();
  bool is_idle() const { return queue_.is_idle(); }

 private:
  static constexpr std::size_t kMaxInFlight = 16;

  struct Warning {
    action::Warn wanted;
    bool is_queued = false;
    action::Warn sent;
    std::function<void(bool)> then;
  };

  WriteQueue::Verdict on_response(PodId id, const HttpResponse& response, Millis sent_at);
  void record_events(const ObjectRef& pod, const action::Warn& warning);
  bool is_time_for(const Warning& warning) const;

  const Api* api_;
  const ClusterView* view_;
  EventRecorder* events_;
  WorkloadEvents* workload_events_;
  WriteQueue queue_;
  std::map<PodId, Warning> warnings_;
  Millis clock_lead_;
  Millis next_sweep_at_;
};

}  // namespace kerf
