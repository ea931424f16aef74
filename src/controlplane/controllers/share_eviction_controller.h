#pragma once

#include <map>
#include <string>
#include <vector>

#include "controlplane/controllers/controller.h"
#include "controlplane/controllers/evictor.h"

namespace kerf {

// Evicts pods that use more GPU memory than their share. A node's agent has no right to evict, so
// its watchdog names such pods in the node's inventory. An agent may only name pods that have GPUs
// on its own node. A refused eviction is retried for as long as the agent names the pod.
class ShareEvictionController final : public Controller {
 public:
  explicit ShareEvictionController(const ControllerContext& context);

  void watch(Informers& informers) override;
  void pump() override;

 private:
  void node_changed(const ObjectUpdate<Node>& node);
  // Returns the pod if the node's agent names it and may do so, and null otherwise.
  const ObjectRef* find_victim(const std::string& node, const std::string& uid) const;

  const Api* api_;
  const ClusterView* view_;
  std::map<std::string, std::vector<std::string>> offenders_;  // Pod UIDs, by node.
  Millis next_sync_;
  Evictor evictor_;
};

}  // namespace kerf
