#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// A part of one GPU, or all of it, that a container or a claim has been given.
struct HeldShare {
  std::string name;  // Of its file.
  GpuGrant amount;
  std::string pod_uid;  // These two, or the next.
  std::string container;
  std::string claim;  // "namespace/name".

  static HeldShare of_container(const std::string& pod_uid, const std::string& container,
                                const GpuGrant& amount);
  static HeldShare of_claim(const std::string& uid, const AllocatedClaim& claim,
                            std::size_t position);
};

std::vector<HeldShare> held_shares(const AllocationStore& allocations,
                                   const PreparedClaimStore& claims);

// Whether it leaves anything of its GPU to others.
bool is_partial_gpu(const GpuGrant& amount, const NodeInventory& inventory);

// The memory that a pod may have, by the UUID of each GPU of which it has only a part. With a
// `container`, it is that one's own shares and all the pod's claims.
std::map<std::string, Bytes> memory_allowed(const std::vector<HeldShare>& shares,
                                            const NodeInventory& inventory, const LocalPod& pod,
                                            const std::string& container = "");

}  // namespace kerf
