#include "node/dra/claim_allocation.h"

#include <algorithm>

#include "base/text.h"
#include "k8s/fields/dra_names.h"
#include "k8s/fields/quantity.h"
#include "node/inventory/dra_devices.h"

namespace kerf {
namespace {

std::string without_subrequest(const std::string& request) {
  return request.substr(0, request.find('/'));
}

// A capacity that the result does not name is consumed in full. In a cluster without
// DRAConsumableCapacity, that is true of every capacity.
GpuGrant amount_consumed(const Json& result, const DraDevice& device) {
  if (result["adminAccess"].boolean()) return {device.uuid};
  GpuGrant amount{device.uuid, kWholeGpu, device.mebibytes};
  const std::string domain = fmt::format("{}/", names::kDraDriver);
  for (auto [name, quantity] : result["consumedCapacity"].fields()) {
    if (name.starts_with(domain)) name.remove_prefix(domain.size());
    if (name == names::kMilliCapacity) {
      amount.milli = MilliGpu(read_count(quantity, kWholeGpu.count()));
      if (amount.milli == MilliGpu()) quantity.reject("is 0, but a share is at least 1.");
    } else if (name == names::kMemoryCapacity) {
      amount.mebibytes = whole_mebibytes(read_memory(quantity) + kMebibyte - Bytes(1));
    }
  }
  return amount;
}

Result<> check_no_opaque_config(const Json& configs, const std::string& request) {
  for (const Json& config : configs.items()) {
    const std::vector<std::string> requests = config["requests"].texts();
    const bool applies = requests.empty() || std::ranges::count(requests, request) > 0 ||
                         std::ranges::count(requests, without_subrequest(request)) > 0;
    if (!applies || config["opaque"]["driver"].text() != names::kDraDriver) continue;
    return failed("{} takes no opaque parameters, but the {} has {} for the request {}",
                  names::kDraDriver, config["source"].text() == "FromClass" ? "class" : "claim",
                  in_quotes(config["opaque"]["parameters"].dump()), request);
  }
  return {};
}

}  // namespace

Result<AllocatedClaim> decode_allocation(const Json& object, const NodeInventory& inventory) {
  const Json allocation = object["status"]["allocation"]["devices"];
  const std::vector<DraDevice> known = dra_devices_of(inventory);
  AllocatedClaim claim{
      namespaced_name(object["metadata"]["namespace"].text(), object["metadata"]["name"].text())};
  for (const Json& result : allocation["results"].items()) {
    if (result["driver"].text() != names::kDraDriver) continue;
    const auto device = std::ranges::find(known, result["device"].text(), &DraDevice::name);
    if (device == known.end() || result["pool"].text() != inventory.config.node_name) {
      return failed("this node has no device {}/{}", result["pool"].text(),
                    result["device"].text());
    }
    const std::string request = result["request"].text();
    KERF_TRY(check_no_opaque_config(allocation["config"], request));
    claim.devices.push_back({without_subrequest(request), amount_consumed(result, *device)});
  }
  if (const auto problem = object.take_problem()) return failed("{}", problem->message);
  if (claim.devices.empty()) {
    return failed("it has been allocated nothing of {}", names::kDraDriver);
  }
  return claim;
}

Result<> check_claimed_devices(const AllocatedClaim& claim, const NodeInventory& inventory,
                               bool is_new) {
  if (is_new && !inventory.config.dra) return failed("the agent's DRA driver has been turned off");
  const std::vector<DraDevice> known = dra_devices_of(inventory);
  for (const ClaimedDevice& claimed : claim.devices) {
    const auto device = std::ranges::find(known, claimed.amount.uuid, &DraDevice::uuid);
    if (device == known.end()) return failed("this node has no GPU {}", claimed.amount.uuid);
    if (claimed.is_admin_access()) continue;
    // This applies to claims that are already prepared too, because after a reboot only the driver
    // can say which device node belongs to which GPU.
    if (!inventory.missing_node.empty()) return failed("{}", inventory.missing_node);
    if (!device->is_healthy) {
      const auto fault = inventory.faults.find(device->gpu->uuid);
      return failed("GPU {} ({}) is faulty{}", device->index, device->uuid,
                    fault != inventory.faults.end() ? ": " + fault->second : "");
    }
    if (is_new && !device->is_offered) {
      return failed("GPU {} ({}) is not offered to claims", device->index, device->uuid);
    }
    if (is_new && claimed.amount.milli < kWholeGpu && !device->is_shareable) {
      return failed("GPU {} ({}) is not offered for shares", device->index, device->uuid);
    }
  }
  return {};
}

}  // namespace kerf
