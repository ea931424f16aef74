#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/units.h"
#include "model/load.h"

namespace kerf {

// What the kernel counts of a cgroup or of the whole node. All but `memory` only grow.
struct Counters {
  Millis read_at;  // By the steady clock.
  std::int64_t cpu_micros = 0;
  Bytes memory;  // The working set.
  std::optional<std::int64_t> periods;
  std::optional<std::int64_t> throttled_periods;
  std::array<std::optional<std::int64_t>, 3> stalled_micros;  // For CPU, memory and I/O.
  // Only the node has these two: how many CPUs are online, and for how long they have been idle.
  std::int64_t cpus = 0;
  std::optional<std::int64_t> idle_micros;
};

// One subject over one interval. A value is absent where the node does not measure it.
class Sample {
 public:
  // In thousandths, but for the two that are in KiB.
  enum Metric : std::uint8_t {
    kCpu,
    kMemory,
    kThrottled,
    kCpuPressure,
    kMemoryPressure,
    kIoPressure,
    kCyclesPerInstruction,
    kGpu,
    kGpuMemory
  };
  // As in the history's columns.
  static constexpr std::array<std::string_view, 9> kNames = {"cpu_milli",
                                                             "memory_kib",
                                                             "throttled_milli",
                                                             "cpu_pressure_milli",
                                                             "memory_pressure_milli",
                                                             "io_pressure_milli",
                                                             "cpi_milli",
                                                             "gpu_milli",
                                                             "gpu_memory_kib"};

  // Absent if the counters have started over, or no time has passed.
  static std::optional<Sample> between(const Counters& before, const Counters& after);

  std::optional<std::int64_t>& operator[](std::size_t metric) { return values_[metric]; }
  const std::optional<std::int64_t>& operator[](std::size_t metric) const {
    return values_[metric];
  }
  Load load() const {
    return {MilliCpu(values_[kCpu].value_or(0)), Bytes(1024 * values_[kMemory].value_or(0))};
  }

 private:
  std::array<std::optional<std::int64_t>, kNames.size()> values_;
};

// The least value that `percent` of `sorted` do not exceed. REQUIRES: it is not empty.
inline std::int64_t percentile_of(std::span<const std::int64_t> sorted, std::size_t percent) {
  return sorted[(((sorted.size() * percent) + 99) / 100) - 1];
}

}  // namespace kerf
