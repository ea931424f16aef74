#pragma once

#include <optional>
#include <vector>

#include "node/gpu/device.h"
#include "node/gpu/device_node.h"
#include "node/gpu/nvidia/driver_roots.h"

namespace kerf {

// Finds the files in /dev that a container needs in order to use NVIDIA's GPUs.

inline constexpr const char* kControlNode = "/dev/nvidiactl";
inline constexpr const char* kUvmNode = "/dev/nvidia-uvm";

DeviceNodes find_device_nodes(const DriverRoots& roots, const std::vector<Device>& gpus);

// The node of IMEX channel 0, if the host has it.
std::optional<DeviceNode> find_imex_channel(const DriverRoots& roots);

}  // namespace kerf
