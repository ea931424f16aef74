#pragma once

#include <string>

#include "base/error.h"
#include "node/config/config.h"
#include "node/gpu/nvidia/driver_roots.h"

namespace kerf {

// Where the agent sees the host's root if no flag says so. Empty if it does not see it.
std::string find_host_root(const AgentConfig& config);

// Where the agent sees a file of the host. REQUIRES: !config.host_root.empty().
std::string seen_on_host(const AgentConfig& config, const std::string& host_path);

// The answer can change with the files, since a driver's root may be mounted at any time.
DriverRoots driver_roots(const AgentConfig& config);

// Whether the agent can see the host's folders that the driver needs.
Result<> check_dra_folders(const AgentConfig& config);

}  // namespace kerf
