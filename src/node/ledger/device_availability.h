#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"
#include "node/ledger/gpu_holdings.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Decides which devices the kubelet may hand out under each resource name. The kubelet counts those
// into the node's allocatable. This is a short-lived view of state that it does not own.
struct DeviceAvailability {
  const NodeInventory* inventory;
  const GpuHoldings* holdings;
  const std::map<std::string, AllocatedClaim>* prepared;
  const std::vector<std::string>* cordoned;

  // Another name under which the device is in use, that of a ResourceClaim included.
  std::optional<std::string> other_resource_holding(const std::string& uuid,
                                                    const std::string& resource) const;

  bool is_available(const PluginDevice& device, const std::string& resource) const;

  // What the kubelet is told of each resource. Shares are left out, since their tokens stay
  // healthy.
  std::map<std::string, std::vector<ListedDevice>> lists() const;
};

}  // namespace kerf
