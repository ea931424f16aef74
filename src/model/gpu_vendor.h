#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kerf {

// Programs are built for one vendor's GPUs, so a pod never gets those of another.
enum class GpuVendor : std::uint8_t { kNvidia, kAmd };
inline constexpr std::array kGpuVendors = {GpuVendor::kNvidia, GpuVendor::kAmd};

// The vendor as annotations and flags spell it.
inline std::string_view name_of(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "amd" : "nvidia";
}

// The resource for whole GPUs of any model. It is also the usual key of the GPU nodes' taint.
inline std::string_view whole_gpu_resource(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "amd.com/gpu" : "nvidia.com/gpu";
}

// The name of the vendor's own DRA driver.
inline std::string_view dra_driver_of(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "gpu.amd.com" : "gpu.nvidia.com";
}

// The label that marks a node with this vendor's GPUs. The chart runs the agent on such nodes.
inline std::string_view gpu_node_label(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "amd.com/gpu.present" : "nvidia.com/gpu.present";
}

}  // namespace kerf
