#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// Returns the host's path of the container toolkit's nvidia-cdi-hook, or else of its nvidia-ctk.
// The path is empty if the config turns all hooks off. The error says what containers lose without
// hooks, and how to fix that.
Result<std::string> find_cdi_hook(const AgentConfig& config);

// The mounts and hooks that let a container's programs find NVIDIA's driver.
struct DriverEdits {
  std::vector<HostFile> mounts;
  // The arguments of each call of the hook program, starting with its name. The order matters.
  std::vector<std::vector<std::string>> hooks;
};

// If `hook_program` is empty, there are no hooks, and extra mounts replace them as far as possible.
DriverEdits driver_edits(const NodeInventory& inventory, const std::string& hook_program);

}  // namespace kerf
