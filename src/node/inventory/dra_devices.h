#pragma once

#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"

namespace kerf {

// The longest text that an attribute of a ResourceSlice may have.
inline constexpr std::size_t kMaxAttributeBytes = 64;

// A GPU, a MIG instance, or a placement at which one is created on demand, as a device of the DRA
// driver. It points into the NodeInventory that it was made from.
struct DraDevice {
  std::string name;   // A DNS label that is derived from the UUID alone.
  std::string uuid;   // Or the PlacementId.
  std::string index;  // See PluginDevice::index.
  const Device* gpu = nullptr;
  const MigInstance* instance = nullptr;  // For a placement, null while it has none.
  std::string profile;                    // Empty for a GPU.
  std::int64_t mebibytes = 0;  // For a shareable GPU, this leaves out what the driver reserves.
  bool is_healthy = false;
  // Whether claims may get the device. False if the device plugin leaves it out or offers it as
  // replicas, and for a GPU that is split by MIG.
  bool is_offered = false;
  bool is_shareable = false;

  bool is_placement() const { return is_placement_id(uuid); }
};

// Lists all of the node's devices in order of index. Those that are not offered are included,
// because a prepared claim may still hold one.
std::vector<DraDevice> dra_devices_of(const NodeInventory& inventory);

}  // namespace kerf
