#pragma once

#include <string>
#include <vector>

#include "k8s/objects/gpus_annotation.h"
#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"

namespace kerf {

// Returns what a container needs in order to use its shares and be limited to them. It also writes
// the shares' files in the limit folder.
// REQUIRES: `shares` are from validate_shares().
Result<ContainerEdits> edits_for_shares(const NodeInventory& inventory,
                                        const std::vector<GpuGrant>& shares,
                                        const std::string& pod_uid, const std::string& container);

// Adds the variables that tell a container, and MPS if that is in force, the sizes of its shares.
// `shares` must be in the order in which the container sees its GPUs.
void add_share_sizes(const NodeInventory& inventory, const std::vector<GpuGrant>& shares,
                     ContainerEdits& edits);

}  // namespace kerf
