#pragma once

#include <vector>

#include "node/gpu/gpu_backend.h"
#include "node/inventory/node_inventory.h"
#include "node/selfcheck/findings.h"

namespace kerf {

// Tries discovery, allocation and the library on one GPU, by running kerf-probe under the grants
// that containers would get. It needs no cluster, and leaves nothing behind. Each test of GPU time
// takes `duration`, and with zero they are left out. What it has found stays in `findings` if it
// fails.
Result<> check_machine(NodeInventory inventory, const GpuBackend& backend, int gpu_index,
                       Millis duration, std::vector<Finding>& findings);

}  // namespace kerf
