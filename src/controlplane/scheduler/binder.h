#pragma once

#include "controlplane/scheduler/claim_binder.h"
#include "controlplane/scheduler/pod_requests.h"
#include "controlplane/scheduler/pod_status_updater.h"
#include "controlplane/scheduler/scheduler_metrics.h"
#include "controlplane/scheduler/volume_binder.h"

namespace kerf {

// Carries out the engine's Bind actions, like kube-scheduler's binding cycle: it binds the pod's
// claims and volumes, then the pod, and reports BindSucceeded or BindFailed to the engine.
//
// A bind that timed out is in doubt: it may have happened, and freeing its room could give a GPU to
// two pods. So a bind in doubt is repeated until it succeeds or the watch shows the pod as bound or
// gone. That is safe, because a pod can be bound only once.
class Binder {
 public:
  static constexpr std::size_t kMaxInFlight = 32;

  struct Dependencies {
    const Engine* engine;
    ClusterView* view;
    PodStatusUpdater* status_updater;
    EventRecorder* events;
    SchedulerMetrics* metrics;
  };

  Binder(Api& api, Dependencies dependencies)
      : api_(&api),
        deps_(dependencies),
        claims_(api, *deps_.view),
        volumes_(api, *deps_.engine),
        queue_(api, kMaxInFlight) {}

  void bind(const action::Bind& action, const Fence& fence);
  void deallocate(const action::Deallocate& action) { claims_.deallocate(action); }
  // Sends the requests that are due.
  void pump();

  // Returns how many writes of bindings and claims wait for their first attempt.
  std::size_t unsent() const { return queue_.unsent() + claims_.unsent(); }
  std::size_t in_flight() const { return queue_.in_flight(); }
  bool is_idle() const { return queue_.is_idle() && claims_.is_idle(); }
  // Whether no bind that has been sent could still happen.
  bool is_settled() const {
    return claims_.is_settled() && queue_.in_flight() == 0 &&
           (queue_.to_repeat() == 0 || api_->now() >= in_doubt_until_);
  }

 private:
  struct Attempt {
    PodId pod;
    std::string node;
    KubeEvent success;  // The event to record once the pod is bound.
    Millis seen_at;
    Millis timeout;
    bool in_doubt = false;
  };

  // Queues the binding. Before each attempt, `request` builds it from the latest version of the
  // pod.
  void send(const std::function<HttpRequest(const PodObject&)>& request, Attempt attempt);
  WriteQueue::Verdict on_response(Attempt& attempt, const HttpResponse& response);
  void give_up(const Attempt& attempt, const std::string& cause) const;

  const Api* api_;
  Dependencies deps_;
  ClaimBinder claims_;
  VolumeBinder volumes_;
  WriteQueue queue_;
  Millis in_doubt_until_;
};

}  // namespace kerf
