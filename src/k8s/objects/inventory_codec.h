#pragma once

#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/node.h"

namespace kerf {

// Sets the node's GPUs, their closeness and their holders from the annotation kerf.dev/inventory.
// A GPU that is split into MIG instances or time-sliced replicas is replaced by those. Returns the
// resources that its GPUs are offered as. `status` is the Node's. `cordoned` has UUIDs and indexes.
std::vector<std::string> decode_inventory(const Json& annotation, const Json& status,
                                          const std::vector<std::string>& cordoned, Node& node);

// The UIDs of the pods that a Node's agent wants evicted for passing their shares.
std::vector<std::string> decode_share_offenders(const Json& node);

// The GPUs in a Node's annotation kerf.dev/cordoned-gpus.
std::vector<std::string> decode_cordoned_gpus(const Json& node);

bool is_among(const std::vector<std::string>& cordoned, const std::string& uuid, int index);

}  // namespace kerf
