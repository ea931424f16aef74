#pragma once

#include <optional>
#include <set>
#include <string>

#include "model/node.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// What the agent says of its node, to the cluster and to a person.

// The annotation kerf.dev/inventory.
std::string inventory_json(const NodeInventory& inventory, const std::optional<GpuHolders>& holders,
                           const std::set<std::string>& to_evict);

// The inventory, with the links between GPUs and the count of each resource.
std::string inspection_json(const NodeInventory& inventory);
std::string inspection_table(const NodeInventory& inventory);

}  // namespace kerf
