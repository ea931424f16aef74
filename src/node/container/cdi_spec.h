#pragma once

#include <string_view>

#include "base/error.h"
#include "node/inventory/node_inventory.h"
#include "node/kubelet/dra_plugin_api.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// NVIDIA's plugin has the same kind and file, so containers that it started can restart.
inline constexpr std::string_view kCdiKind = "k8s.device-plugin.nvidia.com/gpu";

// Describes every GPU and MIG instance to the container runtime, by UUID and by index.
Result<> write_cdi_spec(const NodeInventory& inventory);

// A claim has a spec of its own, which gives a container what the one above and a Grant would.
// Returns the devices to tell the kubelet of, whose names depend on nothing but the claim.
// All three REQUIRE: is_plain_uid(uid).
Result<std::vector<PreparedDevice>> write_claim_spec(const NodeInventory& inventory,
                                                     const std::string& uid,
                                                     const AllocatedClaim& claim);
Result<> remove_claim_spec(const AgentConfig& config, const std::string& uid);
std::string claim_spec_path(const AgentConfig& config, const std::string& uid);

}  // namespace kerf
