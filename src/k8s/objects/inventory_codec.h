#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/node.h"

// A node's inventory is the list of its GPUs, which Kerf's agent writes into the Node's annotation
// kerf.dev/inventory.

namespace kerf {

// Sets the node's GPUs, their closeness and their holders from the inventory. A GPU that is split
// into MIG instances or time-sliced replicas is replaced by those. Returns the resource names under
// which the GPUs are offered. `status` is the Node's status, and `cordoned` is the result of
// decode_cordoned_gpus().
std::vector<std::string> decode_inventory(const Json& annotation, const Json& status,
                                          const std::vector<std::string>& cordoned, Node& node);

// The pods that a node's agent wants evicted, by UID.
struct AgentEvictions {
  std::set<std::string> over_share;  // They use more GPU memory than their share.
  // They cannot have their MIG instance. The value says why.
  std::map<std::string, std::string> without_instance;

  bool contains(const std::string& uid) const {
    return over_share.contains(uid) || without_instance.contains(uid);
  }
  bool operator==(const AgentEvictions&) const = default;
};

AgentEvictions decode_agent_evictions(const Json& node);

// Returns the UUIDs and indexes in a Node's annotation kerf.dev/cordoned-gpus.
std::vector<std::string> decode_cordoned_gpus(const Json& node);

// Whether a list of UUIDs and indexes names this GPU.
bool lists_gpu(const std::vector<std::string>& cordoned, const std::string& uuid, int index);

}  // namespace kerf
