#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"
#include "node/ledger/gpu_holdings.h"
#include "node/ledger/mig_holdings.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Decides which devices the kubelet may hand out under each resource name. The kubelet counts those
// devices in the node's allocatable. This is a short-lived view of state that it does not own.
struct DeviceAvailability {
  const NodeInventory* inventory;
  const GpuHoldings* holdings;
  const std::map<std::string, AllocatedClaim>* prepared;
  const std::vector<std::string>* cordoned;
  const MigHoldings* mig;
  const std::set<std::string>* set_aside;  // See NodeGpuLedger::set_aside_for_mig().

  // Whether MIG keeps the GPU from being used whole or in shares, at least for the moment.
  bool is_kept_for_mig(const std::string& uuid) const;

  // Returns a resource name other than `resource` under which the device is in use, or "a claim" if
  // a ResourceClaim is in the way. Instances that are created on demand do not count.
  std::optional<std::string> other_resource_holding(const std::string& uuid,
                                                    const std::string& resource) const;

  // Whether the device is healthy, is not in use under another name, and is not cordoned. A cordon
  // does not count while a pod holds the device or is promised it.
  bool is_available(const PluginDevice& device, const std::string& resource) const;

  // The device list of each resource, for the kubelet. The share resource is left out, because its
  // tokens are always healthy, as those of MIG profiles are.
  std::map<std::string, std::vector<ListedDevice>> lists() const;
};

}  // namespace kerf
