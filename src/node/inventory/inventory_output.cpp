#include "node/inventory/inventory_output.h"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "base/text_table.h"
#include "k8s/fields/names.h"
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

JsonValue inventory_of(const NodeInventory& inventory) {
  JsonValue root = {{"version", 1},
                    {"driverVersion", inventory.discovery.driver_version},
                    {"gpus", JsonValue::array()}};
  if (!inventory.config.emulate.empty()) root["emulated"] = true;
  if (inventory.config.pack_replicas) root["packReplicas"] = true;
  if (!inventory.plan.shareable.empty()) root["enforcement"] = name_of(inventory.enforcement.mode);
  for (const Device& gpu : inventory.discovery.gpus) {
    JsonValue entry = encode_device(gpu);
    entry["model"] = model_name(gpu.product, gpu.memory);
    add_health_and_resources(inventory, entry);
    for (std::size_t i = 0; i < gpu.mig_instances.size(); ++i) {
      add_health_and_resources(inventory, entry["mig"][i]);
    }
    root["gpus"].push_back(std::move(entry));
  }
  if (JsonValue topology = topology_of(inventory.discovery.gpus); !topology.is_null()) {
    root["topology"] = std::move(topology);
  }
  return root;
}

std::size_t healthy_count(const NodeInventory& inventory,
                          const std::vector<PluginDevice>& devices) {
  return static_cast<std::size_t>(std::ranges::count_if(
      devices, [&](const PluginDevice& device) { return inventory.is_healthy(device); }));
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
                           const std::set<std::string>& to_evict) {
  JsonValue root = inventory_of(inventory);
  if (holders) root["holders"] = *holders;
  if (!to_evict.empty()) root["evict"] = to_evict;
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
  for (const auto& [resource, devices] : inventory.plan.resources) {
    root["resources"][resource] = healthy_count(inventory, devices);
  }
  if (const auto& gpus = inventory.plan.shareable; !gpus.empty()) {
    root["resources"][std::string(names::kShareResource)] = 1000 * gpus.size();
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
  for (const auto& [resource, devices] : inventory.plan.resources) {
    resources.push_back({printable(resource), std::to_string(healthy_count(inventory, devices)),
                         std::to_string(devices.size())});
  }
  if (const auto& gpus = inventory.plan.shareable; !gpus.empty()) {
    resources.push_back({std::string(names::kShareResource),
                         std::to_string(1000 * healthy_count(inventory, gpus)),
                         std::to_string(1000 * gpus.size())});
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
