#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "node/config/config.h"
#include "node/gpu/device.h"

namespace kerf {

// One device that the kubelet can hand out: a GPU, a MIG instance, or a replica of either.
struct PluginDevice {
  std::string id;       // The UUID, or "UUID::N" for a replica, as in NVIDIA's plugin.
  std::string uuid;     // The UUID of the GPU or MIG instance.
  std::string index;    // Such as "0", or "0:1" for a MIG instance.
  std::size_t gpu = 0;  // The position of its GPU in Discovery::gpus.
  bool is_replica = false;
  std::string mps_folder;  // For an MPS replica, its daemon's folder below the MPS root.

  bool operator==(const PluginDevice&) const = default;
};

// A selection of devices. The pointers are into a ResourcePlan.
using PluginDevices = std::vector<const PluginDevice*>;

// The devices that the node offers under each resource name.
struct ResourcePlan {
  std::map<std::string, std::vector<PluginDevice>> resources;
  std::vector<PluginDevice> shareable;  // The GPUs behind kerf.dev/gpu-milli.
  std::vector<PluginDevice> on_demand;  // The GPUs on which MIG instances are created for pods.
  // The most instances that those GPUs could have, by resource name. The kubelet gets a token for
  // each, beside the resource's devices.
  std::map<std::string, std::int64_t> mig_tokens;
  std::vector<std::string> warnings;  // About devices left out, and rules without effect.

  // Returns an empty list if the node does not offer that resource.
  const std::vector<PluginDevice>& devices_of(const std::string& resource) const;

  // The number of the share resource's tokens: a thousand for each GPU that could take a share.
  std::int64_t share_tokens() const;
  bool is_on_demand(const std::string& gpu) const;

  // The number of device ids under each resource name, including tokens.
  std::map<std::string, std::int64_t> device_counts() const;

  bool operator==(const ResourcePlan&) const = default;
};

// Decides under which resource names each GPU and MIG instance is offered, whatever its health.
ResourcePlan plan_resources(const std::vector<Device>& gpus, const AgentConfig& config);

// The resource for the MIG instances of a profile, such as nvidia.com/mig-1g.5gb.
std::string mig_resource(std::string profile);

// A token is a device id that stands for no particular device, so it is always healthy.
std::string mig_token(std::int64_t number);
bool is_mig_token(std::string_view device_id);

// Returns the UUID of the GPU or MIG instance behind a device id.
std::string uuid_of(const std::string& device_id);

}  // namespace kerf
