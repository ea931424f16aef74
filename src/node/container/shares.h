#pragma once

#include <string>
#include <vector>

#include "k8s/objects/gpus_annotation.h"
#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"

namespace kerf {

// A thousand ids for each GPU. They are tokens that stand for no GPU in particular, so all stay
// healthy, and those that a pod holds stay valid whatever becomes of the GPUs.
std::vector<ListedDevice> share_tokens(std::size_t gpus);

// REQUIRES: `shares` are from validate_shares().
Result<ContainerEdits> edits_for_shares(const NodeInventory& inventory,
                                        const std::vector<GpuGrant>& shares,
                                        const std::string& pod_uid, const std::string& container);

// Tells a container, and MPS if that is in force, the sizes of its shares. They are in the order of
// its GPUs.
void add_share_sizes(const NodeInventory& inventory, const std::vector<GpuGrant>& shares,
                     ContainerEdits& grant);

}  // namespace kerf
