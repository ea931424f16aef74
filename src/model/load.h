#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace kerf {

// An amount of CPU and memory, either measured or requested.
struct Load {
  MilliCpu cpu;
  Bytes memory;

  Load& operator+=(Load other) { return *this = {cpu + other.cpu, memory + other.memory}; }
  friend Load operator+(Load a, Load b) { return a += b; }
  // Subtracts `other`, stopping at zero.
  Load less(Load other) const {
    return {cpu - std::min(cpu, other.cpu), memory - std::min(memory, other.memory)};
  }
  Load at_least(Load other) const {
    return {std::max(cpu, other.cpu), std::max(memory, other.memory)};
  }
  Load percent(std::int64_t of_cpu, std::int64_t of_memory) const {
    return {MilliCpu(cpu.count() * of_cpu / 100), Bytes(memory.count() * of_memory / 100)};
  }
  bool exceeds(Load limit) const { return cpu > limit.cpu || memory > limit.memory; }
  bool operator==(const Load&) const = default;
};

// The colocation tiers. Mid and batch pods run on what production pods leave unused, and yield to
// them.
enum class Tier : std::uint8_t { kProduction, kMid, kBatch };

enum class Statistic : std::uint8_t { kMean, kP50, kP90, kP95, kP99 };
inline constexpr std::array<std::string_view, 5> kStatisticNames = {"mean", "p50", "p90", "p95",
                                                                    "p99"};

// How much a pod has used its GPUs over the last day, or over its life if that is shorter.
struct GpuUse {
  Millis observed;
  MilliGpu mean;  // This and the fields below are for all the pod's GPUs together.
  MilliGpu peak;
  Bytes peak_memory;
  std::vector<MilliGpu> history;  // The mean of each period, oldest first.
  MilliGpu recent;                // The mean over the window of the node's statistics.
  Millis idle;  // For how long every sample has been taken, and has shown the GPUs as idle.

  bool operator==(const GpuUse&) const = default;
};

// One process's use of one GPU.
struct GpuProcess {
  unsigned pid = 0;  // In the host's PID namespace.
  MilliGpu busy;
  Bytes memory;
};

struct PodLoad {
  std::string uid;
  Load load;
  std::optional<GpuUse> gpu;

  bool operator==(const PodLoad&) const = default;
};

// The unused capacity of a node that is offered to each of the lower tiers.
struct Reclaimed {
  Load mid;
  Load batch;

  bool operator==(const Reclaimed&) const = default;
};

// What a node's agent has measured.
struct NodeLoad {
  std::string name;
  Millis measured_at;
  Millis window;  // The period that `statistics` covers.
  std::vector<Load> statistics{kStatisticNames.size()};
  std::vector<PodLoad> pods;  // The pods with GPUs, and the largest other pods.
  Reclaimed reclaimed;
  // The UIDs of mid and batch pods to evict because memory is short.
  std::vector<std::string> to_evict;

  Load of(Statistic statistic) const { return statistics[static_cast<std::size_t>(statistic)]; }
  bool operator==(const NodeLoad&) const = default;
};

// A measurement older than this is ignored.
inline constexpr Millis kLoadExpiry{180'000};

// A node takes no further pod that would bring its measured load above these parts of its
// allocatable.
struct LoadRules {
  int cpu_percent = 65;
  int memory_percent = 95;
  Statistic statistic = Statistic::kMean;

  bool operator==(const LoadRules&) const = default;
};

}  // namespace kerf
