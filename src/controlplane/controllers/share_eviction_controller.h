#pragma once

#include <map>
#include <string>
#include <vector>

#include "controlplane/controllers/agent_evictions.h"

namespace kerf {

// Evicts the pods that an agent's watchdog names in its inventory, if they have GPUs on its node.
class ShareEvictionController {
 public:
  ShareEvictionController(Api& api, const ClusterView& view, EventRecorder& events);

  void node_changed(const Json& object);
  void node_removed(const std::string& name) { offenders_.erase(name); }

  // Only the leader may call it, and only while it is current.
  void pump();

 private:
  const ObjectRef* find_wanted(const std::string& node, const std::string& uid) const;

  const Api* api_;
  const ClusterView* view_;
  std::map<std::string, std::vector<std::string>> offenders_;  // By node.
  Millis next_look_;
  AgentEvictions evictions_;
};

}  // namespace kerf
