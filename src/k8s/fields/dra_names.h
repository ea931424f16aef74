#pragma once

#include <string_view>

// The names that Kerf's driver for dynamic resource allocation (DRA) publishes. Users' selectors
// rely on them, so they must not change.
namespace kerf::names {

inline constexpr std::string_view kDraDriver = "gpu.kerf.dev";

// A device's attributes. All but the PCIe root are in the driver's domain.
inline constexpr std::string_view kTypeAttribute = "type";  // "gpu", "mig" or "amdgpu"
inline constexpr std::string_view kUuidAttribute = "uuid";
inline constexpr std::string_view kProductAttribute = "productName";
inline constexpr std::string_view kModelAttribute = "model";
inline constexpr std::string_view kArchitectureAttribute = "architecture";
inline constexpr std::string_view kComputeCapabilityAttribute = "cudaComputeCapability";
inline constexpr std::string_view kDriverVersionAttribute = "driverVersion";
inline constexpr std::string_view kIndexAttribute = "index";
inline constexpr std::string_view kNumaNodeAttribute = "numaNode";
inline constexpr std::string_view kPcieRootAttribute = "resource.kubernetes.io/pcieRoot";
inline constexpr std::string_view kProfileAttribute = "profile";
inline constexpr std::string_view kParentUuidAttribute = "parentUUID";
inline constexpr std::string_view kHealthyAttribute = "healthy";
// True if a pod holds or is promised part of the device through the device plugin. The attribute is
// meant for schedulers that do not track the GPUs of such pods.
inline constexpr std::string_view kHeldByPluginAttribute = "heldByPlugin";

// A device's capacities.
inline constexpr std::string_view kMemoryCapacity = "memory";
inline constexpr std::string_view kMilliCapacity = "milli";

}  // namespace kerf::names
