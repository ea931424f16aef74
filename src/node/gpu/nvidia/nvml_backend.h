#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "node/gpu/gpu_backend.h"

namespace kerf {

// The GpuBackend for NVIDIA's GPUs, which calls NVML. NVML's types stay inside this folder.

// Starts a session with the driver that is installed below `driver_root`.
Result<std::unique_ptr<GpuBackend>> open_nvml_backend(const std::string& driver_root);

// Starts a session with Kerf's fake NVML library, which emulates the GPUs listed in `gpu_file`.
Result<std::unique_ptr<GpuBackend>> open_emulated_nvml_backend(const std::string& gpu_file);

// Describes an Xid, which is the NVIDIA driver's number for an error, as a FaultEvent.
FaultEvent xid_event(std::string uuid, std::uint64_t xid);

}  // namespace kerf
