#pragma once

#include <string_view>

// The names of Kerf's driver for dynamic resource allocation. Users' selectors rely on them.
namespace kerf::names {

inline constexpr std::string_view kDraDriver = "gpu.kerf.dev";

// A device's attributes. All but the PCIe root are in the driver's domain.
inline constexpr std::string_view kTypeAttribute = "type";  // "gpu" or "mig"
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
// A pod holds or is promised some of the device through the device plugin. It is there for
// schedulers that keep no account of such pods' GPUs.
inline constexpr std::string_view kHeldByPluginAttribute = "heldByPlugin";

// A device's capacities.
inline constexpr std::string_view kMemoryCapacity = "memory";
inline constexpr std::string_view kMilliCapacity = "milli";

}  // namespace kerf::names
