#pragma once

#include <map>
#include <string>

#include "k8s/client/event_recorder.h"
#include "k8s/objects/pod_codec.h"
#include "k8s/workloads/membership.h"

namespace kerf {

// Records what happens to a workload's pods as events on the workload, where `kubectl describe`
// shows them. What happens to many of its pods gives one event.
class WorkloadEvents {
 public:
  WorkloadEvents(const Api& clock, EventRecorder& events) : clock_(&clock), events_(&events) {}

  void note_waiting(const PodObject& pod, const Explanation& why);
  // Records an event only for a workload that was reported as waiting.
  void note_placed(const PodObject& pod);
  // Records the warning of the pod's owners, if they have one.
  void pass_on_warning(const std::string& name_space, const Membership& pod);
  void note_evicted(const std::string& name_space, const Membership& pod, const std::string& reason,
                    std::string message);

 private:
  static constexpr std::size_t kMaxRemembered = 20'000;
  // An event is not repeated for the same cause within this time.
  static constexpr Millis kQuietTime{300'000};

  struct Last {
    std::map<std::string, Millis> by_cause;
    bool is_waiting = false;
  };

  // Returns whether the workload has had no event for this cause of late.
  bool should_record(const OwnerRef& workload, const std::string& cause);
  void record(const std::string& name_space, const OwnerRef& workload, bool is_warning,
              std::string reason, std::string message);

  const Api* clock_;
  EventRecorder* events_;
  std::map<std::string, Last> by_uid_;
};

}  // namespace kerf
