#pragma once

#include <cstddef>
#include <cstdint>

#include "base/units.h"

namespace kerf {

// Readers refuse anything larger, which keeps the engine's arithmetic from overflowing.
inline constexpr MilliCpu kMaxCpu{10'000'000'000};         // Ten million cores.
inline constexpr Bytes kMaxMemory{std::int64_t{1} << 56};  // 64 PiB.
inline constexpr std::size_t kMaxGpusPerNode = 64;         // Physical ones.
// GPUs, MIG instances and time-sliced replicas. Of a node that has more, only so many are used.
inline constexpr std::size_t kMaxDevicesPerNode = 512;
inline constexpr int kMaxGpusPerPod = 100'000;  // Above a node's limit it merely never fits.
inline constexpr std::int64_t kMaxGpuMebibytes = std::int64_t{1} << 24;      // 16 TiB.
inline constexpr std::int64_t kMaxDeviceAmount = 1'000'000'000'000'000'000;  // In thousandths.
inline constexpr std::size_t kMaxModelsPerPod = 64;
inline constexpr std::size_t kMaxNameBytes = 253;  // Kubernetes' own limit.

inline constexpr std::size_t kMaxNodes = 1'000'000;
inline constexpr std::size_t kMaxPods = 10'000'000;

}  // namespace kerf
