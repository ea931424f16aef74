#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "node/gpu/device.h"
#include "node/gpu/nvidia/driver_roots.h"

namespace kerf {

inline constexpr const char* kControlNode = "/dev/nvidiactl";
inline constexpr const char* kUvmNode = "/dev/nvidia-uvm";

struct DeviceNumber {
  unsigned major_number = 0;
  unsigned minor_number = 0;

  bool operator==(const DeviceNumber&) const = default;
};

// A character device of the driver. It exists as a file, has a number, or both.
struct DeviceNode {
  std::string host_path;
  std::string container_path;
  // The kubelet's device specs can pass only a node that exists.
  bool exists = true;
  // With this, a CDI runtime makes the node itself. It is left out where the host is known to have
  // the node, so that the runtime reads the current number from there.
  std::optional<DeviceNumber> number;

  bool operator==(const DeviceNode&) const = default;
};

struct DeviceNodes {
  std::vector<DeviceNode> control;                         // For every container with a GPU.
  std::map<std::string, std::vector<DeviceNode>> by_uuid;  // Of GPUs and of MIG instances.

  // Null if there is none at that path in a container.
  const DeviceNode* find_control(const std::string& path) const;

  bool operator==(const DeviceNodes&) const = default;
};

DeviceNodes find_device_nodes(const DriverRoots& roots, const std::vector<Device>& gpus);

// The node of IMEX channel 0, if the host has it.
std::optional<DeviceNode> find_imex_channel(const DriverRoots& roots);

}  // namespace kerf
