#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"

namespace kerf {

// All that the node's ResourceSlices follow from.
struct PoolState {
  std::shared_ptr<const NodeInventory> inventory;  // If null, there are to be none.
  std::string node_uid;
  std::vector<std::string> cordoned;
  std::set<std::string> held_by_plugin;

  bool operator==(const PoolState&) const = default;
};

// The devices of each slice, as a JSON list.
std::vector<std::string> devices_by_slice(const PoolState& pool);

}  // namespace kerf
