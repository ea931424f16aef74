#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/resource_claim.h"

namespace kerf {

using Capacities = std::map<std::string, DeviceCapacity>;

// What one share of a device consumes of each capacity, with `requested` rounded up by the device's
// request policy. Absent if even the idle device cannot provide that.
std::optional<DeviceAmounts> consumption_of(const Capacities& device,
                                            const DeviceAmounts& requested);

// What the ledger books for `share` on a GPU with `gpu_memory`. Without a share, it books the whole
// GPU.
GpuDemand gpu_part_of(const std::optional<DeviceAmounts>& share, Bytes gpu_memory);

}  // namespace kerf
