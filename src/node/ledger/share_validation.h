#pragma once

#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/ledger/kubelet_admission.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Returns the container's shares on the GPUs that Kerf's scheduler chose for it, or why it cannot
// have them. The sizes come from the container's limits, which its author cannot change, and not
// from the annotation. Each share must fit next to those in `allocations` and `claims`.
Result<std::vector<GpuGrant>> validate_shares(const KubeletAdmission& admission,
                                              const NodeInventory& inventory,
                                              const AllocationStore& allocations,
                                              const PreparedClaimStore& claims);

// Fails unless the placement is of a size that the container has asked for.
Result<> validate_placement(const ContainerGpuRequest& request, const PlacementId& placement,
                            const NodeInventory& inventory);

}  // namespace kerf
