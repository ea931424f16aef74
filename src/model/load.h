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

// CPU and memory, as measured or as asked for.
struct Load {
  MilliCpu cpu;
  Bytes memory;

  Load& operator+=(Load other) { return *this = {cpu + other.cpu, memory + other.memory}; }
  friend Load operator+(Load a, Load b) { return a += b; }
  // Stops at zero.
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

// Those after the first run on what it has left unused, and give way to it.
enum class Tier : std::uint8_t { kProduction, kMid, kBatch };

enum class Statistic : std::uint8_t { kMean, kP50, kP90, kP95, kP99 };
inline constexpr std::array<std::string_view, 5> kStatisticNames = {"mean", "p50", "p90", "p95",
                                                                    "p99"};

// What a pod has made of its GPUs over the last day, or its life if that is shorter.
struct GpuUse {
  Millis observed;
  MilliGpu mean;  // Of all its GPUs together, as is the rest.
  MilliGpu peak;
  Bytes peak_memory;
  std::vector<MilliGpu> history;  // The mean of each period, oldest first.

  bool operator==(const GpuUse&) const = default;
};

// One process's use of one GPU.
struct GpuProcess {
  unsigned pid = 0;  // In the host's namespace.
  MilliGpu busy;
  Bytes memory;
};

struct PodLoad {
  std::string uid;
  Load load;
  std::optional<GpuUse> gpu;

  bool operator==(const PodLoad&) const = default;
};

struct Reclaimed {
  Load mid;
  Load batch;

  bool operator==(const Reclaimed&) const = default;
};

// What a node's agent has measured.
struct NodeLoad {
  std::string name;
  Millis measured_at;
  Millis window;  // That the statistics are of.
  std::vector<Load> statistics{kStatisticNames.size()};
  std::vector<PodLoad> pods;  // Those with GPUs, and the largest others.
  Reclaimed reclaimed;
  std::vector<std::string> to_evict;  // The UIDs of pods in a tier, for want of memory.

  Load of(Statistic statistic) const { return statistics[static_cast<std::size_t>(statistic)]; }
  bool operator==(const NodeLoad&) const = default;
};

// After this, a measurement counts as none.
inline constexpr Millis kLoadExpiry{180'000};

// When a node is too hot for another pod.
struct LoadRules {
  int cpu_percent = 65;
  int memory_percent = 95;
  Statistic statistic = Statistic::kMean;

  bool operator==(const LoadRules&) const = default;
};

}  // namespace kerf
