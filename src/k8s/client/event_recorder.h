#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "k8s/client/write_queue.h"

namespace kerf {

// A Kubernetes Event about a Pod, a Node, a Reservation or a workload. The first four fields name
// that object.
struct KubeEvent {
  std::string kind;
  std::string name_space;  // Empty for a Node.
  std::string name;
  std::string uid;
  bool warning = false;
  std::string reason;
  std::string message;
  std::string api_version;  // Needed only for a workload.
};

// Writes Kubernetes Events in order and at a limited rate. Nothing depends on them, so each is
// tried three times at most, and the oldest is dropped when too many wait.
class EventRecorder {
 public:
  static constexpr std::size_t kMaxWaiting = 10'000;

  // A `per_second` of 0 means no limit.
  EventRecorder(Api& api, std::string component, std::int64_t per_second)
      : api_(&api), component_(std::move(component)), per_second_(per_second), queue_(api, 32) {}

  void record(KubeEvent event);
  // Sends as many events as the rate allows.
  void pump();
  // Works like pump(), but lets `unsent` more urgent writes go first, unless so many events wait
  // that some could be dropped.
  void pump_after(std::size_t unsent) {
    if (unsent == 0 || waiting() > kMaxWaiting / 2) pump();
  }

  std::size_t waiting() const { return waiting_.size() + queue_.unsent() + queue_.in_flight(); }
  std::int64_t dropped() const { return dropped_; }

 private:
  HttpRequest request_for(const KubeEvent& event, Millis time) const;

  Api* api_;
  std::string component_;
  std::int64_t per_second_;
  std::int64_t tokens_ = 0;  // The token bucket, in thousandths of an event.
  Millis refilled_at_;
  std::deque<std::pair<KubeEvent, Millis>> waiting_;
  std::int64_t dropped_ = 0;
  WriteQueue queue_;
};

}  // namespace kerf
