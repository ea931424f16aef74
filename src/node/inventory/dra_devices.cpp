#include "node/inventory/dra_devices.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "model/gpu_name.h"

namespace kerf {
namespace {

std::string dra_device_name(const std::string& uuid) {
  const auto fits_a_label = [](unsigned char c) {
    return absl::ascii_isdigit(c) || absl::ascii_islower(c) || c == '-';
  };
  if ((uuid.starts_with("GPU-") || uuid.starts_with("MIG-")) && uuid.size() < 64 &&
      !uuid.ends_with('-') && std::all_of(uuid.begin() + 4, uuid.end(), fits_a_label)) {
    return absl::AsciiStrToLower(uuid);
  }
  // With old drivers, a MIG instance's UUID contains slashes. The padding forces shortened() to
  // append a hash, and only the dash and that hash are kept.
  return "device" + shortened(uuid + std::string(11, ' '), 10).substr(1);
}

// The placements of a GPU that is no longer offered for instances stay listed while it has some.
void add_placements(const NodeInventory& inventory, const DraDevice& parent,
                    std::vector<DraDevice>& all) {
  const Device& gpu = *parent.gpu;
  const bool is_on_demand = inventory.plan.is_on_demand(gpu.uuid);
  if (!is_on_demand && !gpu.has_on_demand_instances()) return;
  for (const MigProfile& profile : *gpu.mig_profiles) {
    for (const MigPlacement& placement : profile.placements) {
      const std::string id = PlacementId{gpu.uuid, profile.name, placement.start}.text();
      std::string name = fmt::format("{}-{}-{}", parent.name, profile.name, placement.start);
      std::ranges::replace(name, '.', '-');
      all.push_back({.name = shortened(std::move(name), 63),
                     .uuid = id,
                     .index = fmt::format("{}:at{}", gpu.index, placement.start),
                     .gpu = &gpu,
                     .instance = inventory.discovery.find_instance_at(id),
                     .profile = profile.name,
                     .mebibytes = whole_mebibytes(profile.memory),
                     .is_healthy = parent.is_healthy,
                     .is_offered = is_on_demand && gpu.mig_failure.empty() &&
                                   id.size() <= kMaxAttributeBytes});
    }
  }
}

}  // namespace

std::vector<DraDevice> dra_devices_of(const NodeInventory& inventory) {
  std::set<std::string> exclusive;
  for (const auto& [resource, devices] : inventory.plan.resources) {
    for (const PluginDevice& device : devices) {
      if (!device.is_replica && device.uuid.size() <= kMaxAttributeBytes) {
        exclusive.insert(device.uuid);
      }
    }
  }
  std::vector<DraDevice> all;
  for (const Device& gpu : inventory.discovery.gpus) {
    const auto add = [&](const std::string& uuid, std::string index, const MigInstance* instance) {
      const bool is_shareable =
          std::ranges::count(inventory.plan.shareable, uuid, &PluginDevice::uuid) > 0;
      const Bytes of_gpu = is_shareable ? gpu.usable_memory() : gpu.memory;
      const Bytes memory = instance != nullptr ? instance->memory : of_gpu;
      all.push_back(
          {.name = dra_device_name(uuid),
           .uuid = uuid,
           .index = std::move(index),
           .gpu = &gpu,
           .instance = instance,
           .profile = instance != nullptr ? instance->profile : "",
           .mebibytes = whole_mebibytes(memory),
           .is_healthy = !inventory.faults.contains(uuid) && !inventory.faults.contains(gpu.uuid) &&
                         inventory.missing_node.empty(),
           .is_offered = exclusive.contains(uuid) && (instance != nullptr || !gpu.mig_enabled ||
                                                      inventory.plan.is_on_demand(uuid)),
           .is_shareable = is_shareable});
    };
    add(gpu.uuid, std::to_string(gpu.index), nullptr);
    add_placements(inventory, DraDevice(all.back()), all);
    for (const MigInstance& instance : gpu.mig_instances) {
      add(instance.uuid, fmt::format("{}:{}", gpu.index, instance.index), &instance);
    }
  }
  return all;
}

}  // namespace kerf
