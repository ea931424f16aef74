#pragma once

#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"

namespace kerf {

// The longest text that an attribute of a ResourceSlice may have.
inline constexpr std::size_t kMaxAttributeBytes = 64;

// A GPU or MIG instance as claims know it. It points into its Offering.
struct DraDevice {
  std::string name;  // A DNS label that follows from the UUID alone.
  std::string uuid;
  std::string index;  // As in an Offer.
  const Device* gpu = nullptr;
  const MigInstance* instance = nullptr;
  std::int64_t mebibytes = 0;  // Of a GPU that can be shared, without what the driver reserves.
  bool is_healthy = false;
  // Not if the device plugin leaves it out or deals out replicas of it, nor if it is split by MIG.
  bool is_offered = false;
  bool is_shareable = false;
};

// All that the node has, by index. A prepared claim may hold one that is no longer offered.
std::vector<DraDevice> dra_devices_of(const NodeInventory& inventory);

}  // namespace kerf
