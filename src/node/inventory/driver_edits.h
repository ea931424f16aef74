#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "node/config/config.h"
#include "node/gpu/nvidia/driver_files.h"

namespace kerf {

// The host's path of the container toolkit's nvidia-cdi-hook, or of its nvidia-ctk. It is empty if
// the config turns all hooks off. The error says what containers lose, and how to mend that.
Result<std::string> find_cdi_hook(const AgentConfig& config);

// What a runtime does to a container so that its programs find the driver.
struct DriverEdits {
  std::vector<HostFile> mounts;
  // The arguments of each call of the hook program, starting with its name. The order matters.
  std::vector<std::vector<std::string>> hooks;
};

// With an empty `hook_program`, mounts alone do the job as far as they can.
DriverEdits driver_edits(const AgentConfig& config, const DriverFiles& files,
                         const std::string& driver_version, const std::string& hook_program);

}  // namespace kerf
