#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"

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

// Answers the kubelet's questions about each resource. It is called from many threads.
class DevicePluginApi {
 public:
  DevicePluginApi() = default;
  DevicePluginApi(const DevicePluginApi&) = delete;
  DevicePluginApi& operator=(const DevicePluginApi&) = delete;
  virtual ~DevicePluginApi() = default;

  // The version of its list, once that differs from `seen` or `patience` is over. It is never 0.
  virtual std::uint64_t await_change(const std::string& resource, std::uint64_t seen,
                                     Millis patience) = 0;
  virtual std::vector<ListedDevice> list(const std::string& resource) = 0;

  virtual bool has_preferences(const std::string& resource) const = 0;
  virtual DeviceIds prefer(const std::string& resource, const DeviceIds& available,
                           const DeviceIds& required, std::size_t size) = 0;

  // An error fails the pod for good.
  virtual Result<ContainerEdits> allocate(const std::string& resource, const DeviceIds& ids) = 0;
};

}  // namespace kerf
