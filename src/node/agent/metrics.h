#pragma once

#include <functional>
#include <string>
#include <vector>

#include "node/gpu/gpu_backend.h"
#include "node/inventory/node_inventory.h"
#include "node/kubelet/pod_resources.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Returns the agent's metrics in Prometheus' text format. Every series has the labels `gpu` and
// `uuid` to join on.
std::string gpu_metrics(const NodeInventory& inventory, const std::vector<Holding>& holdings,
                        const std::map<std::string, AllocationStore::Entry>& allocations,
                        const std::map<std::string, AllocatedClaim>& prepared,
                        const std::function<GpuReadings(const std::string& uuid)>& readings_of);

}  // namespace kerf
