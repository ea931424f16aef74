#pragma once

#include <memory>
#include <optional>
#include <string>

#include "node/dra/dra_plugin.h"

namespace kerf {

// The gRPC server of Kerf's DRA driver, which passes each call to the DraPlugin. It listens on one
// socket in the kubelet's plugin registry, where the kubelet finds it by itself, also after a
// restart.
class DraServer {
 public:
  // `folder` is the plugin registry. `plugin` must outlive the server.
  static Result<std::unique_ptr<DraServer>> start(const std::string& folder,
                                                  const DraPlugin& plugin);

  DraServer(const DraServer&) = delete;
  DraServer& operator=(const DraServer&) = delete;
  ~DraServer();

  // Returns false once the socket has been removed or replaced.
  bool owns_socket() const;

  // Whether the kubelet has accepted the driver, and if not, why. Absent until the kubelet has
  // said.
  std::optional<Result<>> registration_status() const;

 private:
  struct Parts;
  DraServer();

  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
