#pragma once

#include <map>
#include <string>

#include "controlplane/controllers/controller.h"
#include "controlplane/controllers/evictor.h"
#include "k8s/objects/inventory_codec.h"

namespace kerf {

// Evicts the pods that use more GPU memory than their share, or that cannot have their MIG
// instance. A node's agent has no right to evict, so it names such pods in the node's inventory. An
// agent may only name pods that have GPUs on its own node. A refused eviction is retried for as
// long as the agent names the pod.
class AgentEvictionController final : public Controller {
 public:
  explicit AgentEvictionController(const ControllerContext& context);

  void watch(Informers& informers) override;
  void pump() override;

 private:
  void node_changed(const ObjectUpdate<Node>& node);
  // Returns the pod if the node's agent names it and may do so, and null otherwise.
  const ObjectRef* find_victim(const std::string& node, const std::string& uid) const;
  void evict(const std::string& node, const std::string& uid, const char* reason,
             const std::string& because);

  const Api* api_;
  const ClusterView* view_;
  std::map<std::string, AgentEvictions> by_node_;
  Millis next_sync_;
  Evictor evictor_;
};

}  // namespace kerf
