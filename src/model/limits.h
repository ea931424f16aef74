#pragma once

#include <cstddef>
#include <cstdint>

#include "base/units.h"

namespace kerf {

// Upper limits on input. Readers refuse anything larger, which keeps the engine's arithmetic from
// overflowing.
inline constexpr MilliCpu kMaxCpu{10'000'000'000};         // Ten million cores.
inline constexpr Bytes kMaxMemory{std::int64_t{1} << 56};  // 64 PiB.
inline constexpr std::size_t kMaxGpusPerNode = 64;         // Physical GPUs.
// Counts GPUs, MIG instances and time-sliced replicas. A node's devices beyond this are not used.
inline constexpr std::size_t kMaxDevicesPerNode = 512;
// A pod that requests more than a node can have, but no more than this, is valid and never fits.
inline constexpr int kMaxGpusPerPod = 100'000;
inline constexpr std::int64_t kMaxGpuMebibytes = std::int64_t{1} << 24;      // 16 TiB.
inline constexpr std::int64_t kMaxDeviceAmount = 1'000'000'000'000'000'000;  // In thousandths.
inline constexpr std::size_t kMaxModelsPerPod = 64;
inline constexpr std::size_t kMaxNameBytes = 253;  // Kubernetes' own limit.

inline constexpr std::size_t kMaxNodes = 1'000'000;
inline constexpr std::size_t kMaxPods = 10'000'000;

}  // namespace kerf
