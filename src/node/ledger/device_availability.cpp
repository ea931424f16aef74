#include "node/ledger/device_availability.h"

#include "k8s/fields/names.h"
#include "k8s/objects/inventory_codec.h"

namespace kerf {

std::optional<std::string> DeviceAvailability::other_resource_holding(
    const std::string& uuid, const std::string& resource) const {
  MilliGpu claimed;
  for (const auto& [uid, claim] : *prepared) claimed += claim.usage_of(uuid).milli;
  if (resource == names::kShareResource ? claimed >= kWholeGpu : claimed > MilliGpu()) {
    return "a claim";
  }
  return holdings->other_resource_holding(uuid, resource);
}

bool DeviceAvailability::is_kept_for_mig(const std::string& uuid) const {
  const Device* gpu = inventory->discovery.find(uuid);
  if (gpu == nullptr) return false;
  return mig->has_any_on(uuid) || set_aside->contains(uuid) || gpu->has_on_demand_instances() ||
         (gpu->mig_enabled && inventory->config.creates_mig_instances());
}

bool DeviceAvailability::is_available(const PluginDevice& device,
                                      const std::string& resource) const {
  const Device& gpu = inventory->discovery.gpus[device.gpu];
  const bool is_cordoned =
      lists_gpu(*cordoned, gpu.uuid, gpu.index) || lists_gpu(*cordoned, device.uuid, gpu.index);
  // Marking a held device as unhealthy would take it out of the node's allocatable, while its pod's
  // request still counts against that.
  const bool is_held_or_promised =
      holdings->is_held_as(device.uuid, resource) || holdings->is_promised(device.uuid);
  return inventory->is_healthy(device) && !other_resource_holding(device.uuid, resource) &&
         !is_kept_for_mig(device.uuid) && (!is_cordoned || is_held_or_promised);
}

std::map<std::string, std::vector<ListedDevice>> DeviceAvailability::lists() const {
  std::map<std::string, std::vector<ListedDevice>> lists;
  for (const auto& [resource, devices] : inventory->plan.resources) {
    std::vector<ListedDevice>& list = lists[resource];
    for (const PluginDevice& device : devices) {
      list.push_back({device.id, is_available(device, resource),
                      inventory->discovery.gpus[device.gpu].numa_node});
    }
  }
  for (const auto& [resource, count] : inventory->plan.mig_tokens) {
    for (std::int64_t i = 0; i < count; ++i) lists[resource].emplace_back().id = mig_token(i);
  }
  return lists;
}

}  // namespace kerf
