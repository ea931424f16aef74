#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "node/config/config.h"
#include "node/gpu/device.h"

namespace kerf {

// One device id that the kubelet can hand out.
struct PluginDevice {
  std::string id;       // The UUID, or "UUID::N" for a replica, as NVIDIA's plugin has it.
  std::string uuid;     // Of the GPU or the MIG instance.
  std::string index;    // Such as "0", or "0:1" for a MIG instance.
  std::size_t gpu = 0;  // Its GPU's position in the list.
  bool is_replica = false;
  std::string mps_folder;  // For an MPS replica, its daemon's folder below the MPS root.

  bool operator==(const PluginDevice&) const = default;
};

using PluginDevices = std::vector<const PluginDevice*>;

struct ResourcePlan {
  std::map<std::string, std::vector<PluginDevice>> resources;
  std::vector<PluginDevice> shareable;  // The GPUs behind kerf.dev/gpu-milli.
  std::vector<std::string> warnings;    // Of devices left out, and rules that do nothing.

  // Returns an empty list if the node does not offer that resource.
  const std::vector<PluginDevice>& devices_of(const std::string& resource) const;

  bool operator==(const ResourcePlan&) const = default;
};

// Under which names each GPU and MIG instance is offered. Health has no say in it.
ResourcePlan plan_resources(const std::vector<Device>& gpus, const AgentConfig& config);

// The GPU or MIG instance behind a device id.
std::string uuid_of(const std::string& device_id);

}  // namespace kerf
