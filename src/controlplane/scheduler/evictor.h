#pragma once

#include <optional>

#include "controlplane/scheduler/scheduler_metrics.h"
#include "k8s/client/event_recorder.h"
#include "k8s/client/write_queue.h"
#include "k8s/informers/cluster_view.h"

namespace kerf {

// Carries out the engine's Evict and Release actions.
//
// A refused eviction, as by a disruption budget, is tried again for a while. Then the engine is
// told, and looks for other victims. A pod is never simply deleted.
class Evictor {
 public:
  static constexpr Millis kPatience{30'000};

  Evictor(Api& api, ClusterView& view, EventRecorder& events, SchedulerMetrics& metrics)
      : api_(&api),
        view_(&view),
        events_(&events),
        metrics_(&metrics),
        queue_(api, kMostInFlight) {}

  void evict(const action::Evict& action);
  void release(const action::Release& action);
  void pump() { queue_.pump(); }
  bool is_idle() const { return queue_.is_idle(); }

 private:
  static constexpr std::size_t kMostInFlight = 16;

  struct Attempt {
    action::Evict action;
    ObjectRef pod;
    std::optional<Millis> first_refused;
  };

  WriteQueue::Verdict judge(Attempt& attempt, const HttpResponse& response);

  const Api* api_;
  ClusterView* view_;
  EventRecorder* events_;
  SchedulerMetrics* metrics_;
  WriteQueue queue_;
};

}  // namespace kerf
