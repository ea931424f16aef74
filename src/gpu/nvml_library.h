#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "gpu/nvml_api.h"

namespace kerf {

// Where a driver's libraries may be, below its root.
std::vector<std::string> driver_library_folders();

// Loads libnvidia-ml.so.1 from below `driver_root`, or else from where the system keeps libraries.
// The error says where it looked. A library is never unloaded.
Result<nvml::Api> load_nvml(const std::string& driver_root);

// A file of ../lib/kerf beside this program.
std::string own_library_file(const std::string& name);

// Loads the stand-in library from there, and has it play `gpu_file`.
Result<nvml::Api> load_emulated_nvml(const std::string& gpu_file);

}  // namespace kerf
