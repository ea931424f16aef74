#pragma once

#include <cstdint>
#include <string_view>

namespace kerf {

// Programs are built for one vendor's GPUs, so a pod never gets those of another.
enum class GpuVendor : std::uint8_t { kNvidia, kAmd };

// The vendor as annotations and flags spell it.
inline std::string_view name_of(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "amd" : "nvidia";
}

// The resource for whole GPUs of any model. It is also the usual key of the GPU nodes' taint.
inline std::string_view whole_gpu_resource(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "amd.com/gpu" : "nvidia.com/gpu";
}

}  // namespace kerf
