#pragma once

#include <string>

#include "model/node.h"
#include "node/inventory/node_inventory.h"
#include "node/selfcheck/self_check.h"

namespace kerf {

// What the agent says of its node, to the cluster and to a person.

// The annotation kerf.dev/inventory.
std::string inventory_json(const NodeInventory& inventory, const std::optional<GpuHolders>& holders,
                           const std::set<std::string>& to_evict);

// The inventory, with the links between GPUs and the count of each resource.
std::string inspection_json(const NodeInventory& inventory);
std::string inspection_table(const NodeInventory& inventory);

// What `kerf-agent check` prints.
std::string findings_json(const std::vector<Finding>& findings);
std::string findings_table(const std::vector<Finding>& findings);

}  // namespace kerf
