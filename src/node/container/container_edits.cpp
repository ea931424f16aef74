#include "node/container/container_edits.h"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "node/container/cdi_spec.h"
#include "node/gpu/rooted_path.h"
#include "node/inventory/driver_edits.h"

namespace kerf {
namespace {

constexpr const char* kVisibleDevices = "NVIDIA_VISIBLE_DEVICES";
constexpr const char* kMountsFolder = "/var/run/nvidia-container-devices";

void add_device_nodes(const std::vector<DeviceNode>& nodes, ContainerEdits& edits) {
  for (const DeviceNode& node : nodes) {
    const bool is_new = std::ranges::count(edits.device_nodes, node.container_path,
                                           &ContainerEdits::Mount::container_path) == 0;
    if (node.exists && is_new) edits.device_nodes.push_back({node.host_path, node.container_path});
  }
}

void add_host_files(const NodeInventory& inventory, const PluginDevices& devices,
                    ContainerEdits& edits) {
  add_device_nodes(inventory.nodes.control, edits);
  for (const PluginDevice* device : devices) {
    const auto nodes = inventory.nodes.by_uuid.find(device->uuid);
    if (nodes != inventory.nodes.by_uuid.end()) add_device_nodes(nodes->second, edits);
  }
  if (!inventory.config.pass_driver_files) return;
  // The kubelet's device plugin API has no hooks.
  const DriverEdits driver = driver_edits(inventory, "");
  for (const HostFile& file : driver.mounts) {
    edits.mounts.push_back({file.host_path, file.container_path, true});
  }
}

void add_cdi_devices(const NodeInventory& inventory, const std::vector<std::string>& ids,
                     ContainerEdits& edits) {
  const AgentConfig& config = inventory.config;
  const std::string_view kind = cdi_kind_of(inventory.discovery.vendor());
  std::vector<std::string> devices(ids.size());
  std::ranges::transform(ids, devices.begin(),
                         [kind](const std::string& id) { return fmt::format("{}={}", kind, id); });
  if (config.uses(ListStrategy::kCdiAnnotations)) {
    // The key has to differ from that of the container's other resources.
    std::string unique = ids.front().substr(0, 44);
    std::ranges::replace(unique, ':', '-');
    edits.annotations[config.cdi_annotation_prefix + "kerf-agent_" + unique] =
        absl::StrJoin(devices, ",");
  }
  if (config.uses(ListStrategy::kCdiCri)) edits.cdi_devices = std::move(devices);
}

}  // namespace

void add_mps(const AgentConfig& config, const std::string& folder, ContainerEdits& edits) {
  const std::string pipe = folder + "/pipe";
  edits.variables["CUDA_MPS_PIPE_DIRECTORY"] = below("/mps", pipe);
  edits.mounts.push_back({below(config.mps_root, pipe), below("/mps", pipe)});
  edits.mounts.push_back({below(config.mps_root, "shm"), "/dev/shm"});
}

ContainerEdits edits_for(const NodeInventory& inventory, const PluginDevices& devices) {
  const AgentConfig& config = inventory.config;
  PluginDevices in_order = devices;  // The kubelet's order is random.
  std::ranges::sort(in_order);       // Sorting the pointers sorts the devices by index.
  std::vector<std::string> ids;
  for (const PluginDevice* device : in_order) {
    ids.push_back(config.ids_are_indexes ? device->index : device->uuid);
  }
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());

  ContainerEdits edits;
  const bool imex = inventory.has_imex_channel;
  if (config.uses_cdi()) add_cdi_devices(inventory, ids, edits);
  if (inventory.discovery.vendor() == GpuVendor::kAmd) {
    // No runtime of AMD's would read a list, so without CDI the kubelet passes the device nodes.
    if (!config.uses_cdi()) add_host_files(inventory, in_order, edits);
    return edits;
  }
  if (config.uses(ListStrategy::kVariable)) {
    edits.variables[kVisibleDevices] = absl::StrJoin(ids, ",");
    if (imex) edits.variables["NVIDIA_IMEX_CHANNELS"] = "0";
  }
  if (config.uses(ListStrategy::kMounts)) {
    edits.variables[kVisibleDevices] = kMountsFolder;
    if (imex) ids.emplace_back("imex/0");
    for (const std::string& id : ids) {
      edits.mounts.push_back({"/dev/null", below(kMountsFolder, id)});
    }
  }
  if (config.passes_device_specs()) add_host_files(inventory, in_order, edits);
  if (!in_order.front()->mps_folder.empty()) add_mps(config, in_order.front()->mps_folder, edits);
  edits.variables.merge(feature_variables(config));
  return edits;
}

Variables feature_variables(const AgentConfig& config) {
  Variables variables;
  if (config.gdrcopy) variables["NVIDIA_GDRCOPY"] = "enabled";
  if (config.gds) variables["NVIDIA_GDS"] = "enabled";
  if (config.mofed) variables["NVIDIA_MOFED"] = "enabled";
  return variables;
}

}  // namespace kerf
