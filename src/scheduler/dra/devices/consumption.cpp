#include "scheduler/dra/devices/consumption.h"

#include <algorithm>
#include <cstdint>

#include "base/containers.h"
#include "base/rounding.h"
#include "model/limits.h"

namespace kerf {
namespace {

constexpr std::int64_t kPerUnit = 1000;

std::optional<std::int64_t> rounded_up(std::int64_t requested, const DeviceCapacity& capacity) {
  if (capacity.min) {
    const std::int64_t step = std::max<std::int64_t>(capacity.step.value_or(1), 1);
    const std::int64_t above = std::max<std::int64_t>(requested - *capacity.min, 0);
    const std::int64_t amount = *capacity.min + (divide_rounding_up(above, step) * step);
    return amount <= capacity.max.value_or(amount) ? std::optional(amount) : std::nullopt;
  }
  if (capacity.valid_values.empty()) return requested;
  const auto valid = std::ranges::lower_bound(capacity.valid_values, requested);
  return valid != capacity.valid_values.end() ? std::optional(*valid) : std::nullopt;
}

}  // namespace

std::optional<DeviceAmounts> consumption_of(const Capacities& device,
                                            const DeviceAmounts& requested) {
  for (const auto& [name, amount] : requested) {
    if (!device.contains(name)) return std::nullopt;
  }
  DeviceAmounts taken;
  for (const auto& [name, capacity] : device) {
    const std::int64_t* wanted = find_or_null(requested, name);
    const auto amount = wanted != nullptr ? rounded_up(*wanted, capacity)
                                          : capacity.default_amount.value_or(capacity.amount);
    if (!amount || *amount > capacity.amount) return std::nullopt;
    taken.emplace(name, *amount);
  }
  return taken;
}

GpuDemand gpu_part_of(const std::optional<DeviceAmounts>& share, Bytes gpu_memory) {
  GpuDemand part = GpuDemand::whole(1);
  if (!share) return part;
  const std::int64_t* memory = find_or_null(*share, std::string(kMemoryCapacity));
  const std::int64_t* compute = find_or_null(*share, std::string(kComputeCapacity));
  if (memory != nullptr) {
    const std::int64_t mebibytes =
        divide_rounding_up(*memory, WideInt{kMebibyte.count()} * kPerUnit);
    part.memory = kMebibyte * std::min(mebibytes, kMaxGpuMebibytes);
  }
  std::int64_t milli = kWholeGpu.count();
  if (compute != nullptr) {
    milli = divide_rounding_up(*compute, kPerUnit);
  } else if (memory != nullptr && gpu_memory > Bytes()) {
    // This rounds down, or else shares that add up to the GPU's memory would not fit together.
    milli = part.memory.count() * kWholeGpu.count() / gpu_memory.count();
  }
  part.each = MilliGpu(std::clamp<std::int64_t>(milli, 1, kWholeGpu.count()));
  // All of the memory is expressed as a fraction, which holds for a GPU of any size.
  if (gpu_memory > Bytes() && part.memory >= gpu_memory) {
    part.memory = Bytes();
    if (part.is_share()) part.memory_part = kWholeGpu;
  }
  return part;
}

}  // namespace kerf
