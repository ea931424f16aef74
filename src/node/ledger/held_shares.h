#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// A part of one GPU, or all of it, that a container or a ResourceClaim has been given. Enforcement
// works from these, so it treats both kinds of holder alike.
struct HeldShare {
  std::string name;  // The name of the share's file in the limit folder.
  GpuGrant amount;
  std::string pod_uid;  // Empty for a claim's share.
  std::string container;
  std::string claim;  // The claim's "namespace/name". Empty for a container's share.

  static HeldShare of_container(const std::string& pod_uid, const std::string& container,
                                const GpuGrant& amount);
  // `position` is an index into `claim.devices`.
  static HeldShare of_claim(const std::string& uid, const AllocatedClaim& claim,
                            std::size_t position);
};

// Lists every container's share and every claimed device, except devices with admin access.
std::vector<HeldShare> held_shares(const AllocationStore& allocations,
                                   const PreparedClaimStore& claims);

// Whether `amount` is some of a GPU and leaves compute or memory to others.
bool is_partial_gpu(const GpuGrant& amount, const NodeInventory& inventory);

// Returns the memory that the pod may use on each GPU of which it has only a part, by UUID. If
// `container` is given, only that container's shares count, together with all of the pod's claims.
std::map<std::string, Bytes> memory_allowed(const std::vector<HeldShare>& shares,
                                            const NodeInventory& inventory, const LocalPod& pod,
                                            const std::string& container = "");

}  // namespace kerf
