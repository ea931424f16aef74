#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kerf {

// The values of the kubelet's device plugin API, as plain types that need no gRPC.

using DeviceIds = std::vector<std::string>;
// Environment variables, by name.
using Variables = std::map<std::string, std::string>;

// One entry of the list that ListAndWatch sends.
struct ListedDevice {
  std::string id;
  bool healthy = true;
  std::optional<int> numa_node;

  bool operator==(const ListedDevice&) const = default;
};

// The changes that a container needs in order to use its devices. They are the reply to Allocate.
struct ContainerEdits {
  struct Mount {
    std::string host_path;
    std::string container_path;
    bool read_only = false;
  };

  Variables variables;
  std::vector<Mount> mounts;
  std::vector<Mount> device_nodes;
  std::map<std::string, std::string> annotations;
  std::vector<std::string> cdi_devices;
};

}  // namespace kerf
