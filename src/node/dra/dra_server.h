#pragma once

#include <memory>
#include <optional>
#include <string>

#include "node/dra/dra_plugin.h"

namespace kerf {

// Serves Kerf's DRA driver on one socket in the kubelet's folder of plugins. The kubelet finds it
// there by itself, also after a restart.
class DraServer {
 public:
  static Result<std::unique_ptr<DraServer>> start(const std::string& folder,
                                                  const DraPlugin& plugin);

  DraServer(const DraServer&) = delete;
  DraServer& operator=(const DraServer&) = delete;
  ~DraServer();

  bool owns_socket() const;

  // Whether the kubelet has taken the driver on. Absent until it has said.
  std::optional<Result<>> registration_status() const;

 private:
  struct Parts;
  DraServer();

  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
