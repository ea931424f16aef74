#pragma once

#include <memory>

#include "node/config/config.h"
#include "node/gpu/gpu_backend.h"

namespace kerf {

// The vendor that the config names, or else that of the node's cards.
GpuVendor vendor_to_serve(const AgentConfig& config);

// Starts a session with the node's GPU driver. The GPUs are emulated if and only if the config asks
// for that. This is the only function that chooses an implementation of GpuBackend.
Result<std::unique_ptr<GpuBackend>> open_gpu_backend(const AgentConfig& config);

}  // namespace kerf
