#pragma once

#include <optional>
#include <string>

#include "k8s/objects/inventory_codec.h"
#include "model/node.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// Formats a NodeInventory for the cluster and for `kerf-agent inspect`.

// Returns the value of the Node's annotation kerf.dev/inventory. `holders` is from HolderFinder,
// and `to_evict` has the pods that the scheduler should evict.
std::string inventory_json(const NodeInventory& inventory, const std::optional<GpuHolders>& holders,
                           const AgentEvictions& to_evict);

// Returns the inventory together with the links between GPUs and the count of each resource.
std::string inspection_json(const NodeInventory& inventory);
std::string inspection_table(const NodeInventory& inventory);

}  // namespace kerf
