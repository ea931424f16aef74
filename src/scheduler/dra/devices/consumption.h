#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/resource_claim.h"

namespace kerf {

using Capacities = std::map<std::string, DeviceCapacity>;

// What one share of a device takes of each capacity, when `asked` is rounded up as the device says.
// Absent if even the idle device cannot give that.
std::optional<DeviceAmounts> consumption_of(const Capacities& device, const DeviceAmounts& asked);

// What the ledger books of a GPU of that size for a share, or with none for all of it.
GpuDemand gpu_part_of(const std::optional<DeviceAmounts>& share, Bytes gpu_memory);

}  // namespace kerf
