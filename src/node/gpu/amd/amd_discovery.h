#pragma once

#include <map>
#include <string>

#include "node/gpu/amd/kfd_topology.h"
#include "node/gpu/device.h"
#include "node/gpu/device_node.h"

namespace kerf {

// Where sysfs describes one of the node's AMD devices.
struct AmdFolders {
  std::string own;     // The PCI device, or the platform device of a further partition.
  std::string of_gpu;  // The PCI device.
  KfdNode kfd;
};

// Describes every AMD GPU below a sysfs root, and fills in `folders` by UUID. Each compute
// partition is a device of its own. A device that cannot be read is reported in
// Discovery::problems.
//
// A device's UUID is its id in AMD's device plugin, so that the kubelet's records stay true when
// the agent takes over: the PCI address, or "amdgpu_xcp_N" for a further partition.
Discovery discover_amd_gpus(const std::string& sysfs_root,
                            std::map<std::string, AmdFolders>& folders);

// Whether the driver amdgpu is bound to any PCI device.
bool has_amd_gpus(const std::string& sysfs_root);

// The files in /dev that a container needs in order to use these GPUs.
DeviceNodes amd_device_nodes(const std::vector<Device>& gpus);

}  // namespace kerf
