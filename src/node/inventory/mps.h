#pragma once

#include <string>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

// Whether the MPS control daemon of `folder`, below the MPS root, answers a command. Its socket
// alone proves nothing, because a daemon that dies leaves that behind.
Result<> check_mps_daemon(const AgentConfig& config, const std::string& folder);

// The same for a daemon of NVIDIA's device plugin, which must also have been configured. The plugin
// leaves a file to say so.
Result<> check_mps_replicas(const AgentConfig& config, const std::string& folder);

}  // namespace kerf
