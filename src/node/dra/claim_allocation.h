#pragma once

#include "k8s/json/json.h"
#include "node/inventory/node_inventory.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Kerf's part of a ResourceClaim's allocation. It fails unless that is of this node's GPUs, and has
// no configuration for the driver.
Result<AllocatedClaim> decode_allocation(const Json& object, const NodeInventory& inventory);

// Whether the GPUs can be used, whoever else holds them. One that is no longer offered will do for
// a claim that has it already.
Result<> check_claimed_devices(const AllocatedClaim& claim, const NodeInventory& inventory,
                               bool is_new);

}  // namespace kerf
