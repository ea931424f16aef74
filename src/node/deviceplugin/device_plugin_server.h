#pragma once

#include <memory>
#include <string>

#include "node/deviceplugin/device_plugin.h"

namespace kerf {

// The gRPC server for one resource name. It listens on a socket next to the kubelet's, and passes
// each call to the DevicePlugin. The resource stays registered until the server is destroyed.
class DevicePluginServer {
 public:
  // Starts to listen, and registers with the kubelet. `plugin` must outlive the server.
  static Result<std::unique_ptr<DevicePluginServer>> start(const std::string& kubelet_socket,
                                                           const std::string& resource,
                                                           const DevicePlugin& plugin);

  DevicePluginServer(const DevicePluginServer&) = delete;
  DevicePluginServer& operator=(const DevicePluginServer&) = delete;
  ~DevicePluginServer();

  // Returns false once the kubelet has restarted or has removed this server's socket. In both cases
  // it has forgotten the registration.
  bool is_known_to_kubelet() const;

 private:
  struct Parts;
  DevicePluginServer();

  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
