#pragma once

#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"
#include "node/ledger/kubelet_admission.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// A thousand ids for each GPU. They are tokens that stand for no GPU in particular, so all stay
// healthy, and those that a pod holds stay valid whatever becomes of the GPUs.
std::vector<ListedDevice> share_tokens(std::size_t gpus);

// The shares for a container, on the GPUs chosen for it. The amounts come from its limits, which
// its author cannot change, and they must fit beside those in both books.
Result<std::vector<GpuGrant>> validate_shares(const KubeletAdmission& admission,
                                              const NodeInventory& inventory,
                                              const AllocationStore& book,
                                              const PreparedClaimStore& claims);

// REQUIRES: `shares` are from validate_shares().
Result<ContainerEdits> edits_for_shares(const NodeInventory& inventory,
                                        const std::vector<GpuGrant>& shares,
                                        const std::string& pod_uid, const std::string& container);

// Tells a container, and MPS if that is in force, the sizes of its shares. They are in the order of
// its GPUs.
void add_share_sizes(const NodeInventory& inventory, const std::vector<GpuGrant>& shares,
                     ContainerEdits& grant);

}  // namespace kerf
