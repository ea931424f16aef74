#pragma once

#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/ledger/kubelet_admission.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// The shares for a container, on the GPUs chosen for it. The amounts come from its limits, which
// its author cannot change, and they must fit beside those in both books.
Result<std::vector<GpuGrant>> validate_shares(const KubeletAdmission& admission,
                                              const NodeInventory& inventory,
                                              const AllocationStore& allocations,
                                              const PreparedClaimStore& claims);

}  // namespace kerf
