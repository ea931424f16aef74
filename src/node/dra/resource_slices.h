#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"

namespace kerf {

// Everything that determines the contents of the node's ResourceSlices. The node's devices form one
// DRA pool.
struct PoolState {
  std::shared_ptr<const NodeInventory> inventory;  // Null if the node should have no slices.
  std::string node_uid;
  // The UUIDs or indexes of the GPUs that an operator has cordoned.
  std::vector<std::string> cordoned;
  // The UUIDs of the devices that pods hold, or are promised, through the device plugin, and
  // those that a MIG instance or a claim on their GPU stands in the way of.
  std::set<std::string> held_by_plugin;

  bool operator==(const PoolState&) const = default;
};

// Returns the `spec.devices` of each of the node's slices, as the text of a JSON list.
std::vector<std::string> devices_by_slice(const PoolState& pool);

}  // namespace kerf
