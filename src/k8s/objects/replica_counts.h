#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "k8s/json/json.h"
#include "model/node.h"

namespace kerf {

// A GPU or MIG instance as an inventory lists it, before it is split into its replicas.
struct InventoryDevice {
  Gpu gpu;
  std::size_t entry = 0;  // Its GPU's position in the inventory.
  // How many time-sliced replicas it has under each resource name that Kerf chooses GPUs for.
  std::map<std::string, std::int64_t> replicas;
  bool is_offered = true;  // The inventory names a resource or replicas for it, or does not say.
};

// The agent of the first release lists a time-sliced device as offered under no name. Where the
// Node's `status` has at least two of a resource for each such device beyond what the inventory
// accounts for, those are its replicas.
void infer_replicas(const Json& status, std::span<InventoryDevice> devices);

}  // namespace kerf
