#include "node/inventory/node_inventory.h"

#include <fmt/core.h>

#include "node/config/host_paths.h"
#include "node/gpu/amd/amd_discovery.h"
#include "node/gpu/rooted_path.h"
#include "node/inventory/driver_edits.h"
#include "node/inventory/mps.h"

namespace kerf {
namespace {

// Withholds the GPUs if /dev/nvidia-uvm is missing. That module is often loaded only by the first
// CUDA program, and a program in a container cannot load it. A machine without the control node,
// such as WSL or an emulated one, has no such module at all.
void check_uvm_node(const DriverRoots& roots, NodeInventory& inventory) {
  if (inventory.nodes.find_control(kControlNode) == nullptr) return;
  const AgentConfig& config = inventory.config;
  const DeviceNode* node = inventory.nodes.find_control(kUvmNode);
  const bool by_specs = config.passes_device_specs();
  const bool plugin_waits =
      node == nullptr ? by_specs || config.uses_cdi() : by_specs && !node->exists;
  const bool claims_wait = node == nullptr && config.serves_claims();
  if (!plugin_waits && !claims_wait) return;
  const std::string missing = fmt::format("{} is missing", below(roots.dev_on_host, kUvmNode));
  inventory.missing_node =
      missing + ", and CUDA needs it. Run `nvidia-modprobe -u -c 0` on the host, at every boot";
  if (plugin_waits) add_fault_to_all(inventory.discovery, missing, inventory.faults);
}

void check_mps_folders(NodeInventory& inventory) {
  std::set<std::string> folders;
  for (const auto& [resource, devices] : inventory.plan.resources) {
    for (const PluginDevice& device : devices) {
      if (!device.mps_folder.empty()) folders.insert(device.mps_folder);
    }
  }
  for (const std::string& folder : folders) {
    const Result<> running = check_mps_replicas(inventory.config, folder);
    if (!running) inventory.mps_folders_down[folder] = running.error().message;
  }
}

}  // namespace

void add_fault_to_all(const Discovery& discovery, const std::string& reason, Faults& faults) {
  for (const Device& gpu : discovery.gpus) faults.emplace(gpu.uuid, reason);
}

NodeInventory NodeInventory::of(AgentConfig config, Discovery discovery, Faults faults,
                                Enforcement enforcement) {
  NodeInventory inventory{std::move(config), std::move(discovery), std::move(faults)};
  inventory.enforcement = std::move(enforcement);
  inventory.plan = plan_resources(inventory.discovery.gpus, inventory.config);
  if (inventory.discovery.vendor() == GpuVendor::kAmd) {
    // ROCm's libraries come with the image, so a container needs only the device nodes.
    inventory.nodes = amd_device_nodes(inventory.discovery.gpus);
    return inventory;
  }
  const DriverRoots roots = driver_roots(inventory.config);
  inventory.files = find_driver_files(roots, inventory.discovery.driver_version);
  inventory.nodes = find_device_nodes(roots, inventory.discovery.gpus);
  if (auto channel = find_imex_channel(roots); channel && !inventory.config.imex_channels.empty()) {
    inventory.nodes.control.push_back(std::move(*channel));
    inventory.has_imex_channel = true;
  }
  const Result<std::string> hook = find_cdi_hook(inventory.config);
  inventory.cdi_hook = hook.value_or("");
  const bool writes_specs = inventory.config.uses_cdi() || inventory.config.serves_claims();
  // Without libraries, the hooks would have nothing to do.
  if (!hook && writes_specs && !inventory.files.libraries.empty()) {
    inventory.cdi_hook_warning = hook.error().message;
  }
  check_uvm_node(roots, inventory);
  check_mps_folders(inventory);
  return inventory;
}

bool NodeInventory::is_healthy(const PluginDevice& device) const {
  return !faults.contains(device.uuid) && !faults.contains(discovery.gpus[device.gpu].uuid) &&
         !mps_folders_down.contains(device.mps_folder);
}

Bytes NodeInventory::context_charge(const Device& gpu) const {
  const auto measured = context_sizes.find(gpu.product);
  return config.context_memory.value_or(measured != context_sizes.end() ? measured->second
                                                                        : kUnmeasuredContext);
}

std::vector<std::string> NodeInventory::warnings() const {
  std::vector<std::string> all = plan.warnings;
  if (!missing_node.empty()) all.push_back("waiting for a device node: " + missing_node);
  if (!cdi_hook_warning.empty()) all.push_back(cdi_hook_warning);
  for (const auto& [folder, cause] : mps_folders_down) {
    all.push_back(fmt::format("waiting for the MPS control daemon of {}: {}", folder, cause));
  }
  all.insert(all.end(), enforcement.warnings.begin(), enforcement.warnings.end());
  return all;
}

}  // namespace kerf
