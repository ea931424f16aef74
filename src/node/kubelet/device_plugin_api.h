#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kerf {

using DeviceIds = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

struct ListedDevice {
  std::string id;
  bool healthy = true;
  std::optional<int> numa_node;

  bool operator==(const ListedDevice&) const = default;
};

// What a container is given along with its devices.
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
