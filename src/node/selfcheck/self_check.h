#pragma once

#include <vector>

#include "node/gpu/gpu_backend.h"
#include "node/inventory/node_inventory.h"
#include "node/selfcheck/findings.h"

namespace kerf {

// Implements `kerf-agent check`. It tests discovery, allocation and the limiter library on one GPU,
// by running kerf-probe with the edits that containers would get. It needs no cluster, and leaves
// nothing behind.
//
// Each test of GPU time takes `duration`, and a duration of zero skips those tests. If an error
// ends the check early, `findings` keeps the results so far.
Result<> check_machine(NodeInventory inventory, const GpuBackend& backend, int gpu_index,
                       Millis duration, std::vector<Finding>& findings);

}  // namespace kerf
