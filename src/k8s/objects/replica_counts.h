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
  std::size_t entry = 0;  // The position of the device's GPU in the inventory.
  // The number of time-sliced replicas under each resource name for which Kerf chooses GPUs.
  std::map<std::string, std::int64_t> replicas;
  // False only if the inventory gives the device an empty list of resources and no replicas.
  bool is_offered = true;
};

// Infers the replicas of devices from a Node's `status`. This is needed for the agent of release
// 0.1.0, which lists a time-sliced device as offered under no name. If the Node advertises more of
// a resource than the inventory accounts for, at least two for each such device, the surplus is
// taken to be their replicas.
void infer_replicas(const Json& status, std::span<InventoryDevice> devices);

}  // namespace kerf
