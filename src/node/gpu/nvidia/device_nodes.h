#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "node/gpu/device.h"
#include "node/gpu/nvidia/driver_roots.h"

namespace kerf {

// Finds the files in /dev that a container needs in order to use NVIDIA's GPUs.

inline constexpr const char* kControlNode = "/dev/nvidiactl";
inline constexpr const char* kUvmNode = "/dev/nvidia-uvm";

struct DeviceNumber {
  unsigned major_number = 0;
  unsigned minor_number = 0;

  bool operator==(const DeviceNumber&) const = default;
};

// A character device of the driver. It exists as a file, has a known device number, or both.
struct DeviceNode {
  std::string host_path;
  std::string container_path;
  // The kubelet's device specs can pass only a node that exists.
  bool exists = true;
  // Given the number, a CDI runtime creates the node itself. The number is left out where the host
  // is known to have the node, so that the runtime reads the current one from there.
  std::optional<DeviceNumber> number;

  bool operator==(const DeviceNode&) const = default;
};

struct DeviceNodes {
  std::vector<DeviceNode> control;                         // Needed by every container with a GPU.
  std::map<std::string, std::vector<DeviceNode>> by_uuid;  // For each GPU and MIG instance.

  // Returns the control node that has this path in a container, or null.
  const DeviceNode* find_control(const std::string& path) const;

  bool operator==(const DeviceNodes&) const = default;
};

DeviceNodes find_device_nodes(const DriverRoots& roots, const std::vector<Device>& gpus);

// The node of IMEX channel 0, if the host has it.
std::optional<DeviceNode> find_imex_channel(const DriverRoots& roots);

}  // namespace kerf
