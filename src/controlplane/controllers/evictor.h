#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "controlplane/controllers/workload_events.h"
#include "k8s/client/event_recorder.h"
#include "k8s/client/write_queue.h"
#include "k8s/informers/cluster_view.h"

namespace kerf {

// The one way in which the live scheduler evicts a pod: it calls the Eviction API, retries when a
// disruption budget or an error refuses the call, logs the result and records an event on the pod
// and on its workload. It never simply deletes a pod.
//
// Each user has an Evictor of its own, so that one whose evictions are throttled delays no other.
class Evictor {
 public:
  static constexpr std::size_t kMaxInFlight = 16;

  struct Eviction {
    // Called before each attempt. Returns the pod, or null to cancel the eviction.
    std::function<const ObjectRef*()> find_pod;

    // The event that is recorded once the pod has been evicted.
    std::string reason;
    std::string message;
    bool is_warning = false;

    // Whether "404 Not Found" ends the eviction. If not, it is retried until find_pod() cancels it.
    bool ends_if_not_found = false;
    // How long after the first refusal to give up. Absent: never.
    std::optional<Millis> timeout;
    // Evictions with the same purpose are of use only together. A disruption budget may let them
    // through one at a time, so the timeout of each starts again when another succeeds.
    std::string purpose;

    // Optional callbacks. The first is asked before each retry, and can give up before the timeout.
    std::function<bool()> is_still_needed;
    std::function<void()> on_evicted;
    std::function<void()> on_giving_up;
  };

  Evictor(Api& api, const ClusterView& view, EventRecorder& events, WorkloadEvents& workload_events)
      : api_(&api),
        view_(&view),
        events_(&events),
        workload_events_(&workload_events),
        queue_(api, kMaxInFlight) {}

  void evict(Eviction eviction);
  // Whether an eviction of the pod with this UID is queued, in flight or waiting for a retry.
  bool is_evicting(const std::string& uid) const { return evicting_.contains(uid); }

  // Queues a write that is not an eviction, but must be sent in order with them.
  void push(WriteQueue::Write write) { queue_.push(std::move(write)); }

  // Sends the requests that are due.
  void pump() { queue_.pump(); }
  std::size_t unsent() const { return queue_.unsent(); }
  bool is_idle() const { return queue_.is_idle(); }

 private:
  struct Attempt {
    Eviction eviction;
    ObjectRef pod;
    Membership membership;  // It is copied, since the view forgets a pod that has gone.
    std::optional<Millis> first_refused_at;
    // When an eviction with the same purpose last succeeded.
    std::shared_ptr<Millis> last_progress;
  };

  WriteQueue::Verdict on_response(Attempt& attempt, const HttpResponse& response);
  void finish(Attempt& attempt);

  const Api* api_;
  const ClusterView* view_;
  EventRecorder* events_;
  WorkloadEvents* workload_events_;
  std::multiset<std::string> evicting_;  // The pod's UID, for each unfinished eviction.
  std::map<std::string, std::shared_ptr<Millis>> progress_;  // By purpose.
  WriteQueue queue_;
};

}  // namespace kerf
