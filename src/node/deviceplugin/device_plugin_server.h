#pragma once

#include <memory>
#include <string>

#include "node/deviceplugin/device_plugin.h"

namespace kerf {

// Serves one resource on a socket beside the kubelet's, and is registered with the kubelet, for as
// long as it lives.
class DevicePluginServer {
 public:
  static Result<std::unique_ptr<DevicePluginServer>> start(const std::string& kubelet_socket,
                                                           const std::string& resource,
                                                           const DevicePlugin& plugin);

  DevicePluginServer(const DevicePluginServer&) = delete;
  DevicePluginServer& operator=(const DevicePluginServer&) = delete;
  ~DevicePluginServer();

  // False once the kubelet has started anew or removed the socket, and so forgotten this plugin.
  bool is_known_to_kubelet() const;

 private:
  struct Parts;
  DevicePluginServer();

  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
