#pragma once

#include <memory>
#include <string>

#include "node/kubelet/device_plugin_api.h"

namespace kerf {

// Serves one resource on a socket beside the kubelet's, and is registered with the kubelet, for as
// long as it lives.
class PluginServer {
 public:
  static Result<std::unique_ptr<PluginServer>> start(const std::string& kubelet_socket,
                                                     const std::string& resource,
                                                     DeviceSource& source);

  PluginServer(const PluginServer&) = delete;
  PluginServer& operator=(const PluginServer&) = delete;
  ~PluginServer();

  // False once the kubelet has started anew or removed the socket, and so forgotten this plugin.
  bool is_known_to_kubelet() const;

 private:
  struct Parts;
  PluginServer();

  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
