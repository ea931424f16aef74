#include "node/ledger/device_availability.h"

#include "k8s/fields/names.h"
#include "k8s/objects/inventory_codec.h"

namespace kerf {

std::optional<std::string> DeviceAvailability::other_resource_holding(
    const std::string& uuid, const std::string& resource) const {
  MilliGpu claimed;
  for (const auto& [uid, claim] : *prepared) claimed += claim.use_of(uuid).milli;
  if (resource == names::kShareResource ? claimed >= kWholeGpu : claimed > MilliGpu()) {
    return "a claim";
  }
  return claims->other_resource_holding(uuid, resource);
}

bool DeviceAvailability::is_open(const PluginDevice& offer, const std::string& resource) const {
  const Device& gpu = inventory->discovery.gpus[offer.gpu];
  const bool is_cordoned =
      is_among(*cordoned, gpu.uuid, gpu.index) || is_among(*cordoned, offer.uuid, gpu.index);
  // Closing one that a pod holds would take it from the allocatable, though the pod still counts.
  const bool is_spoken_for =
      claims->is_held_as(offer.uuid, resource) || claims->is_promised(offer.uuid);
  return inventory->is_healthy(offer) && !other_resource_holding(offer.uuid, resource) &&
         (!is_cordoned || is_spoken_for);
}

std::map<std::string, std::vector<ListedDevice>> DeviceAvailability::lists() const {
  std::map<std::string, std::vector<ListedDevice>> lists;
  for (const auto& [resource, offers] : inventory->plan.resources) {
    std::vector<ListedDevice>& list = lists[resource];
    for (const PluginDevice& offer : offers) {
      list.push_back(
          {offer.id, is_open(offer, resource), inventory->discovery.gpus[offer.gpu].numa_node});
    }
  }
  return lists;
}

}  // namespace kerf
