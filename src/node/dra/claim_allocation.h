#pragma once

#include "k8s/json/json.h"
#include "node/inventory/node_inventory.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Reads the devices of Kerf's driver from a ResourceClaim's allocation. Fails if there are none, if
// one is not on this node, or if the claim has opaque configuration for the driver.
Result<AllocatedClaim> decode_allocation(const Json& object, const NodeInventory& inventory);

// Checks that the claim's devices exist and are healthy. It does not check who else holds them. A
// device that is no longer offered is accepted unless the claim `is_new` to this node.
Result<> check_claimed_devices(const AllocatedClaim& claim, const NodeInventory& inventory,
                               bool is_new);

}  // namespace kerf
