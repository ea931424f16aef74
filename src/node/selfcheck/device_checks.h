#pragma once

#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/selfcheck/findings.h"

namespace kerf {

// The parts of `kerf-agent check` that run no program on the GPU.

// Checks that an AMD GPU has the device nodes that a container would be given.
std::vector<Finding> check_amd_gpu(const NodeInventory& inventory, const Device& gpu);

// Reports the GPU's MIG profiles. With `may_change`, it also creates the smallest instance and the
// largest that fits beside it, as the agent would, and then puts everything back. Sessions with the
// driver must be closed, because they would keep the mode from changing.
std::vector<Finding> check_mig(const AgentConfig& config, const Device& gpu, bool may_change);

}  // namespace kerf
