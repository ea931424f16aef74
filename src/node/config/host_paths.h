#pragma once

#include <string>

#include "base/error.h"
#include "node/config/config.h"
#include "node/gpu/nvidia/driver_roots.h"

namespace kerf {

// Returns where the agent sees the host's root when --host-root is not given, or an empty string if
// it cannot see it.
std::string find_host_root(const AgentConfig& config);

// Translates a path on the host into the path at which the agent sees that file.
// REQUIRES: !config.host_root.empty().
std::string seen_on_host(const AgentConfig& config, const std::string& host_path);

// Works out where the driver is. The result can change between calls, because a driver's root may
// be mounted at any time.
DriverRoots driver_roots(const AgentConfig& config);

// State files go below the device plugin folder, which is the only one that NVIDIA's DaemonSet
// mounts. The kubelet leaves subfolders of it alone.
std::string state_file_path(const AgentConfig& config, std::string_view name);

// Checks that the agent can see the host's folders that the DRA driver needs.
Result<> check_dra_folders(const AgentConfig& config);

}  // namespace kerf
