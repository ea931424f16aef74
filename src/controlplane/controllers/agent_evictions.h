#pragma once

#include <functional>
#include <set>
#include <string>

#include "k8s/client/event_recorder.h"
#include "k8s/informers/cluster_view.h"

namespace kerf {

// Evicts pods at the wish of their nodes' agents, which lack the right to. One that a disruption
// budget holds is tried again for as long as the wish stands.
class AgentEvictions {
 public:
  struct Kind {
    std::string reason;  // These two are of the pod's event.
    std::string message;
    // The pod, if that node's agent wants it evicted now and may ask that.
    std::function<const ObjectRef*(const std::string& node, const std::string& uid)> find_wanted;
  };

  AgentEvictions(Api& api, EventRecorder& events, Kind kind)
      : events_(&events), kind_(std::move(kind)), queue_(api, 16) {}

  void evict(const std::string& node, const std::string& uid);
  void pump() { queue_.pump(); }

 private:
  EventRecorder* events_;
  Kind kind_;
  std::set<std::string> evicting_;
  WriteQueue queue_;
};

}  // namespace kerf
