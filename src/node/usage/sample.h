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

// One reading of the kernel's counters for a cgroup or the whole node. All counters except `memory`
// and `cpus` are cumulative.
struct Counters {
  Millis read_at;  // By the steady clock.
  std::int64_t cpu_micros = 0;
  Bytes memory;                         // The working set.
  std::optional<std::int64_t> periods;  // CFS bandwidth periods.
  std::optional<std::int64_t> throttled_periods;
  std::array<std::optional<std::int64_t>, 3> stalled_micros;  // For CPU, memory and I/O.
  // The number of online CPUs and their total idle time. Only the node's counters have them.
  std::int64_t cpus = 0;
  std::optional<std::int64_t> idle_micros;
};

// The use of a node, pod or container over one interval. A metric is absent if the node cannot
// measure it.
class Sample {
 public:
  // kMemory and kGpuMemory are in KiB. The other metrics are in thousandths.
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
  // The metrics' column names in the history.
  static constexpr std::array<std::string_view, 9> kNames = {"cpu_milli",
                                                             "memory_kib",
                                                             "throttled_milli",
                                                             "cpu_pressure_milli",
                                                             "memory_pressure_milli",
                                                             "io_pressure_milli",
                                                             "cpi_milli",
                                                             "gpu_milli",
                                                             "gpu_memory_kib"};

  // Returns the use between two readings, or nullopt if the counters were reset or no time has
  // passed.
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

// Returns the smallest value that at least `percent` of `sorted` do not exceed. REQUIRES: `sorted`
// is not empty.
inline std::int64_t percentile_of(std::span<const std::int64_t> sorted, std::size_t percent) {
  return sorted[(((sorted.size() * percent) + 99) / 100) - 1];
}

}  // namespace kerf
