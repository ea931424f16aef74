#include "node/inventory/inventory_output.h"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "base/text_table.h"
#include "k8s/fields/names.h"
#include "k8s/objects/mig_profile_codec.h"
#include "model/gpu_name.h"
#include "node/gpu/device_codec.h"

namespace kerf {
namespace {

std::set<std::string> resources_of(const NodeInventory& inventory, const std::string& uuid,
                                   bool replicas_too) {
  std::set<std::string> found;
  for (const auto& [resource, devices] : inventory.plan.resources) {
    for (const PluginDevice& device : devices) {
      if (device.uuid == uuid && (replicas_too || !device.is_replica)) found.insert(resource);
    }
  }
  if (std::ranges::count(inventory.plan.shareable, uuid, &PluginDevice::uuid) > 0) {
    found.emplace(names::kShareResource);
  }
  const Device* gpu = inventory.discovery.find(uuid);
  if (inventory.plan.is_on_demand(uuid) && gpu->mig_failure.empty()) {
    for (const MigProfile& profile : *gpu->mig_profiles) found.insert(mig_resource(profile.name));
  }
  return found;
}

void add_health_and_resources(const NodeInventory& inventory, JsonValue& entry) {
  const std::string uuid = entry["uuid"];
  const auto fault = inventory.faults.find(uuid);
  entry["healthy"] = fault == inventory.faults.end();
  if (fault != inventory.faults.end()) entry["fault"] = fault->second;
  entry["resources"] = resources_of(inventory, uuid, false);
  for (const auto& [resource, devices] : inventory.plan.resources) {
    const auto replicas = std::ranges::count_if(devices, [&uuid](const PluginDevice& device) {
      return device.is_replica && device.uuid == uuid;
    });
    if (replicas > 0) entry["replicas"][resource] = replicas;
  }
}

// Returns the matrices of links between GPUs, or null if any set of GPUs is as good as another.
JsonValue topology_of(const std::vector<Device>& gpus) {
  JsonValue topology;
  bool is_even = true;
  for (std::size_t row = 0; row < gpus.size(); ++row) {
    for (const Device& other : gpus) {
      const bool is_itself = &other == &gpus[row];
      const Link link = is_itself ? Link{0, 0} : gpus[row].link_to(other);
      topology["nvlinks"][row].push_back(link.nvlinks);
      topology["pcieDistance"][row].push_back(link.pcie_distance);
      is_even &=
          is_itself || (link == gpus[0].link_to(gpus[1]) && other.product == gpus[0].product);
    }
  }
  return is_even ? JsonValue() : topology;
}

// The instances that are created on demand are left out, and so is the mode of their GPU. The
// scheduler knows them from its pods, and the Node need not change for each.
JsonValue entry_of(const NodeInventory& inventory, Device gpu) {
  const bool has_profiles = inventory.plan.is_on_demand(gpu.uuid) || gpu.has_on_demand_instances();
  std::erase_if(gpu.mig_instances, [](const MigInstance& one) { return one.is_on_demand(); });
  gpu.mig_enabled &= !has_profiles || gpu.has_static_layout();
  JsonValue entry = encode_device(gpu);
  entry["model"] = model_name(gpu.product, gpu.memory);
  if (has_profiles) entry["migProfiles"] = encode_mig_profiles(*gpu.mig_profiles);
  if (!gpu.mig_failure.empty()) entry["migFailure"] = gpu.mig_failure;
  add_health_and_resources(inventory, entry);
  for (std::size_t i = 0; i < gpu.mig_instances.size(); ++i) {
    add_health_and_resources(inventory, entry["mig"][i]);
  }
  return entry;
}

JsonValue inventory_of(const NodeInventory& inventory) {
  JsonValue root = {{"version", 1},
                    {"driverVersion", inventory.discovery.driver_version},
                    {"gpus", JsonValue::array()}};
  if (!inventory.config.emulate.empty()) root["emulated"] = true;
  if (inventory.config.pack_replicas) root["packReplicas"] = true;
  if (!inventory.plan.shareable.empty()) root["enforcement"] = name_of(inventory.enforcement.mode);
  for (const Device& gpu : inventory.discovery.gpus) {
    root["gpus"].push_back(entry_of(inventory, gpu));
  }
  if (JsonValue topology = topology_of(inventory.discovery.gpus); !topology.is_null()) {
    root["topology"] = std::move(topology);
  }
  return root;
}

struct ResourceCount {
  std::int64_t healthy = 0;
  std::int64_t all = 0;
};

// The share resource comes last.
std::vector<std::pair<std::string, ResourceCount>> resource_counts(const NodeInventory& inventory) {
  const ResourcePlan& plan = inventory.plan;
  std::vector<std::pair<std::string, ResourceCount>> counts;
  for (const auto& [resource, all] : plan.device_counts()) {
    const auto& devices =
        resource == names::kShareResource ? plan.shareable : plan.devices_of(resource);
    const auto faulty = std::ranges::count_if(
        devices, [&](const PluginDevice& device) { return !inventory.is_healthy(device); });
    counts.push_back(
        {resource, {all - (faulty * (resource == names::kShareResource ? 1000 : 1)), all}});
  }
  std::ranges::stable_partition(counts,
                                [](const auto& one) { return one.first != names::kShareResource; });
  return counts;
}

TableRow device_row(const NodeInventory& inventory, const std::string& index,
                    const std::string& product, const std::string& uuid, Bytes memory) {
  const auto fault = inventory.faults.find(uuid);
  return {index,
          printable(product),
          memory == Bytes() ? "-" : fmt::format("{} MiB", whole_mebibytes(memory)),
          printable(uuid),
          fault == inventory.faults.end() ? "healthy" : fault->second,
          printable(absl::StrJoin(resources_of(inventory, uuid, true), ", "))};
}

}  // namespace

std::string inventory_json(const NodeInventory& inventory, const std::optional<GpuHolders>& holders,
                           const AgentEvictions& to_evict) {
  JsonValue root = inventory_of(inventory);
  if (holders) root["holders"] = *holders;
  if (!to_evict.over_share.empty()) root["evict"] = to_evict.over_share;
  if (!to_evict.without_instance.empty()) root["replace"] = to_evict.without_instance;
  return to_json_text(root);
}

std::string inspection_json(const NodeInventory& inventory) {
  JsonValue root = inventory_of(inventory);
  for (std::size_t i = 0; i < inventory.discovery.gpus.size(); ++i) {
    JsonValue& links = root["gpus"][i]["links"] = JsonValue::object();
    for (const auto& [uuid, link] : inventory.discovery.gpus[i].links) {
      links[uuid] = {{"nvlinks", link.nvlinks}, {"pcieDistance", link.pcie_distance}};
    }
  }
  root["resources"] = JsonValue::object();
  for (const auto& [resource, count] : resource_counts(inventory)) {
    root["resources"][resource] = resource == names::kShareResource ? count.all : count.healthy;
  }
  return to_json_text(root, 2) + '\n';
}

std::string inspection_table(const NodeInventory& inventory) {
  std::vector<TableRow> device_rows = {
      {"GPU", "PRODUCT", "MEMORY", "UUID", "HEALTH", "OFFERED AS"}};
  for (const Device& gpu : inventory.discovery.gpus) {
    device_rows.push_back(
        device_row(inventory, std::to_string(gpu.index), gpu.product, gpu.uuid, gpu.memory));
    for (const MigInstance& instance : gpu.mig_instances) {
      device_rows.push_back(device_row(inventory, fmt::format("{}:{}", gpu.index, instance.index),
                                       "MIG " + instance.profile, instance.uuid, instance.memory));
    }
  }
  std::vector<TableRow> resources = {{"RESOURCE", "HEALTHY", "IN ALL"}};
  for (const auto& [resource, count] : resource_counts(inventory)) {
    resources.push_back(
        {printable(resource), std::to_string(count.healthy), std::to_string(count.all)});
  }
  return fmt::format(
      "Driver {}{}\n\n{}\n{}{}", printable(inventory.discovery.driver_version),
      inventory.config.emulate.empty() ? "" : ", emulated",
      align_table(device_rows, device_rows.front().size()), align_table(resources, 1),
      inventory.plan.shareable.empty()
          ? ""
          : fmt::format("\nEnforcement of shares: {}\n", name_of(inventory.enforcement.mode)));
}

}  // namespace kerf
