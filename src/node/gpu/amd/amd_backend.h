#pragma once

#include <memory>
#include <string>

#include "node/gpu/gpu_backend.h"

namespace kerf {

// The GpuBackend for AMD's GPUs. It reads the sysfs below `sysfs_root`, and needs no library.
Result<std::unique_ptr<GpuBackend>> open_amd_backend(const std::string& sysfs_root);

}  // namespace kerf
