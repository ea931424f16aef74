#pragma once

#include <string>

#include "base/error.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {

// Loads libnvidia-ml.so.1 from below `driver_root`, or else from where the system keeps libraries.
// The error says where it looked. The library is unloaded with the last copy of the result, so that
// after an upgrade of the driver the next call loads the new one.
Result<nvml::Api> load_nvml(const std::string& driver_root);

// Loads Kerf's fake NVML library, and makes it emulate the GPUs in `gpu_file`. This library is
// never unloaded.
Result<nvml::Api> load_emulated_nvml(const std::string& gpu_file);

}  // namespace kerf
