#pragma once

#include <string_view>

#include "base/error.h"
#include "node/inventory/node_inventory.h"
#include "node/kubelet/dra_plugin_api.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Writes CDI (Container Device Interface) specs, from which the container runtime learns the device
// nodes, mounts and hooks of each device.

// The kind of the device plugin's spec, which also names its file. NVIDIA's plugin uses the same,
// so containers that it started can restart.
inline std::string_view cdi_kind_of(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "gpu.kerf.dev/amd" : "k8s.device-plugin.nvidia.com/gpu";
}

// Writes the device plugin's spec, which names every GPU and MIG instance by UUID and by index.
Result<> write_cdi_spec(const NodeInventory& inventory);

// Writes a claim's own spec, which gives a container what the device plugin's spec and its
// ContainerEdits together would. Returns the devices to report to the kubelet, whose names depend
// only on the claim.
// REQUIRES, here and in the next two functions: is_plain_uid(uid).
Result<std::vector<PreparedDevice>> write_claim_spec(const NodeInventory& inventory,
                                                     const std::string& uid,
                                                     const AllocatedClaim& claim);
Result<> remove_claim_spec(const AgentConfig& config, const std::string& uid);
std::string claim_spec_path(const AgentConfig& config, const std::string& uid);

}  // namespace kerf
