#pragma once

#include <string>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

// Checks that the MPS (Multi-Process Service) control daemon of `folder`, below the MPS root,
// answers a command. Its socket alone proves nothing, because a daemon that dies leaves the socket
// behind.
Result<> check_mps_daemon(const AgentConfig& config, const std::string& folder);

// Checks an MPS control daemon that NVIDIA's device plugin runs for replicas. Besides answering, it
// must have been configured, which the plugin marks with a file.
Result<> check_mps_replicas(const AgentConfig& config, const std::string& folder);

}  // namespace kerf
