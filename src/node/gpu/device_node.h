#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kerf {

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
  const DeviceNode* find_control(const std::string& path) const {
    const auto node = std::ranges::find(control, path, &DeviceNode::container_path);
    return node != control.end() ? &*node : nullptr;
  }

  bool operator==(const DeviceNodes&) const = default;
};

}  // namespace kerf
