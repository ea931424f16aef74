#pragma once

#include <array>
#include <cstdint>
#include <memory>

// The part of NVML's C interface that Kerf calls. It is declared here so that Kerf builds without a
// driver or toolkit. tests/node/agent/nvml_conformance.cpp checks it against NVIDIA's own header.
namespace kerf::nvml {

// NOLINTNEXTLINE(performance-enum-size): the size of a C enum.
enum class Status : int {
  kSuccess = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kInsufficientSize = 7,
  kInsufficientPower = 8,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kIrqIssue = 11,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
  kResetRequired = 16,
  kInUse = 19,
  kInsufficientResources = 23,
  kGpuNotFound = 28,
};

inline bool ok(Status status) { return status == Status::kSuccess; }

using Handle = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;
using GpuInstanceHandle = struct OpaqueGpuInstance*;
using ComputeInstanceHandle = struct OpaqueComputeInstance*;

inline constexpr unsigned kTextSize = 96;
inline constexpr unsigned kMaxNvLinks = 18;
inline constexpr unsigned kSwitchDeviceType = 2;
inline constexpr unsigned kNodeAffinityScope = 0;
inline constexpr unsigned kRecoveryActionField = 230;
inline constexpr std::uint8_t kNoFabric = 0;
inline constexpr std::uint8_t kFabricInProgress = 2;
inline constexpr std::uint8_t kFabricCompleted = 3;
inline constexpr std::uint64_t kXidEvent = 8;
inline constexpr unsigned kNoInstance = 0xffffffff;

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  std::array<unsigned, 5> numbers;
  std::array<char, 32> bus_id;
};

struct Memory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

struct MemoryInDetail {
  unsigned version;
  std::uint64_t total;
  std::uint64_t reserved;
  std::uint64_t free;
  std::uint64_t used;
};

inline constexpr unsigned kMemoryInDetailVersion = sizeof(MemoryInDetail) | (2U << 24);

struct MemoryLimits {
  const char* cgroup;  // The cgroup's folder.
  std::uint64_t soft;
  std::uint64_t hard;
};

struct MemoryLimitsAndUse {
  MemoryLimits limits;
  std::uint64_t used;
};

struct FabricInfo {
  std::array<std::uint8_t, 16> cluster_uuid;
  Status status;
  unsigned clique_id;
  std::uint8_t state;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct ProcessInfo {
  unsigned pid;
  std::uint64_t used_memory;  // All ones if it is not known.
  std::array<unsigned, 2> instances;
};

struct ProcessSample {
  unsigned pid;
  std::uint64_t micros;  // Since 1970.
  unsigned busy_percent;
  std::array<unsigned, 3> other_percents;
};

struct Event {
  Handle device;
  std::uint64_t type;
  std::uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct FieldValue {
  unsigned field;
  unsigned scope;
  std::array<std::int64_t, 2> times;
  int value_type;
  Status status;
  std::array<unsigned, 2> value;
};

// NVML numbers the kinds of profile from 0 to these counts. Each GPU has some of them, under ids of
// its own.
inline constexpr unsigned kGpuInstanceKinds = 17;
inline constexpr unsigned kComputeInstanceKinds = 8;
inline constexpr unsigned kSharedEngines = 0;

struct GpuInstanceProfile {
  unsigned version;
  unsigned id;
  unsigned supports_peers;
  unsigned compute_slices;
  unsigned most_instances;
  std::array<unsigned, 6> engine_counts;
  std::uint64_t mebibytes;
  std::array<char, 96> name;  // Such as "MIG 1g.10gb".
};

inline constexpr unsigned kGpuInstanceProfileVersion = sizeof(GpuInstanceProfile) | (2U << 24);

struct ComputeInstanceProfile {
  unsigned id;
  unsigned compute_slices;
  unsigned most_instances;
  std::array<unsigned, 6> engine_counts;
};

// In memory slices.
struct Placement {
  unsigned start;
  unsigned size;
};

struct GpuInstanceInfo {
  Handle device;
  unsigned id;
  unsigned profile_id;
  Placement placement;
};

// Calls X(name, parameter types...) for each function. All return a Status.
#define KERF_NVML_FUNCTIONS(X) KERF_NVML_OLDER_FUNCTIONS(X) KERF_NVML_NEWEST_FUNCTIONS(X)

// These functions exist from driver version 615 on.
#define KERF_NVML_NEWEST_FUNCTIONS(X)                          \
  X(nvmlDeviceGetMemoryLimits_v1, Handle, MemoryLimitsAndUse*) \
  X(nvmlDeviceSetMemoryLimits_v1, Handle, MemoryLimits*)

#define KERF_NVML_OLDER_FUNCTIONS(X)                                                           \
  X(nvmlInit_v2, void)                                                                         \
  X(nvmlShutdown, void)                                                                        \
  X(nvmlSystemGetDriverVersion, char*, unsigned)                                               \
  X(nvmlSystemGetCudaDriverVersion, int*)                                                      \
  X(nvmlDeviceGetCount_v2, unsigned*)                                                          \
  X(nvmlDeviceGetHandleByIndex_v2, unsigned, Handle*)                                          \
  X(nvmlDeviceGetUUID, Handle, char*, unsigned)                                                \
  X(nvmlDeviceGetName, Handle, char*, unsigned)                                                \
  X(nvmlDeviceGetMinorNumber, Handle, unsigned*)                                               \
  X(nvmlDeviceGetPciInfo_v3, Handle, PciInfo*)                                                 \
  X(nvmlDeviceGetMemoryInfo, Handle, Memory*)                                                  \
  X(nvmlDeviceGetMemoryInfo_v2, Handle, MemoryInDetail*)                                       \
  X(nvmlDeviceGetCudaComputeCapability, Handle, int*, int*)                                    \
  X(nvmlDeviceGetMemoryAffinity, Handle, unsigned, std::uint64_t*, unsigned)                   \
  X(nvmlDeviceGetTopologyCommonAncestor, Handle, Handle, unsigned*)                            \
  X(nvmlDeviceGetNvLinkState, Handle, unsigned, unsigned*)                                     \
  X(nvmlDeviceGetNvLinkRemotePciInfo_v2, Handle, unsigned, PciInfo*)                           \
  X(nvmlDeviceGetNvLinkRemoteDeviceType, Handle, unsigned, unsigned*)                          \
  X(nvmlDeviceGetGpuFabricInfo, Handle, FabricInfo*)                                           \
  X(nvmlDeviceGetMigMode, Handle, unsigned*, unsigned*)                                        \
  X(nvmlDeviceGetMaxMigDeviceCount, Handle, unsigned*)                                         \
  X(nvmlDeviceGetMigDeviceHandleByIndex, Handle, unsigned, Handle*)                            \
  X(nvmlDeviceGetGpuInstanceId, Handle, unsigned*)                                             \
  X(nvmlDeviceGetComputeInstanceId, Handle, unsigned*)                                         \
  X(nvmlDeviceSetMigMode, Handle, unsigned, Status*)                                           \
  X(nvmlDeviceGetGpuInstanceProfileInfoV, Handle, unsigned, GpuInstanceProfile*)               \
  X(nvmlDeviceGetGpuInstancePossiblePlacements_v2, Handle, unsigned, Placement*, unsigned*)    \
  X(nvmlDeviceGetGpuInstances, Handle, unsigned, GpuInstanceHandle*, unsigned*)                \
  X(nvmlDeviceGetGpuInstanceById, Handle, unsigned, GpuInstanceHandle*)                        \
  X(nvmlDeviceCreateGpuInstanceWithPlacement, Handle, unsigned, const Placement*,              \
    GpuInstanceHandle*)                                                                        \
  X(nvmlGpuInstanceGetInfo, GpuInstanceHandle, GpuInstanceInfo*)                               \
  X(nvmlGpuInstanceGetComputeInstanceProfileInfo, GpuInstanceHandle, unsigned, unsigned,       \
    ComputeInstanceProfile*)                                                                   \
  X(nvmlGpuInstanceCreateComputeInstance, GpuInstanceHandle, unsigned, ComputeInstanceHandle*) \
  X(nvmlGpuInstanceGetComputeInstances, GpuInstanceHandle, unsigned, ComputeInstanceHandle*,   \
    unsigned*)                                                                                 \
  X(nvmlComputeInstanceDestroy, ComputeInstanceHandle)                                         \
  X(nvmlGpuInstanceDestroy, GpuInstanceHandle)                                                 \
  X(nvmlDeviceGetUtilizationRates, Handle, Utilization*)                                       \
  X(nvmlDeviceGetComputeRunningProcesses_v3, Handle, unsigned*, ProcessInfo*)                  \
  X(nvmlDeviceGetGraphicsRunningProcesses_v3, Handle, unsigned*, ProcessInfo*)                 \
  X(nvmlDeviceGetMPSComputeRunningProcesses_v3, Handle, unsigned*, ProcessInfo*)               \
  X(nvmlDeviceGetProcessUtilization, Handle, ProcessSample*, unsigned*, std::uint64_t)         \
  X(nvmlDeviceGetTemperature, Handle, unsigned, unsigned*)                                     \
  X(nvmlDeviceGetPowerUsage, Handle, unsigned*)                                                \
  X(nvmlDeviceGetRemappedRows, Handle, unsigned*, unsigned*, unsigned*, unsigned*)             \
  X(nvmlDeviceGetFieldValues, Handle, int, FieldValue*)                                        \
  X(nvmlDeviceRegisterEvents, Handle, std::uint64_t, EventSet)                                 \
  X(nvmlEventSetCreate, EventSet*)                                                             \
  X(nvmlEventSetWait_v2, EventSet, Event*, unsigned)                                           \
  X(nvmlEventSetFree, EventSet)

// Pointers to the functions of a loaded NVML library. Every NVML entry can be called: a function
// that an old driver lacks returns kFunctionNotFound.
struct Api {
#define KERF_NVML_ENTRY(name, ...) Status (*name)(__VA_ARGS__) = nullptr;
  KERF_NVML_FUNCTIONS(KERF_NVML_ENTRY)
#undef KERF_NVML_ENTRY
  const char* (*nvmlErrorString)(Status) = nullptr;
  // Null unless the library is Kerf's fake, which reports the PCIe root in place of sysfs.
  Status (*emulated_pcie_root)(Handle, char*, unsigned) = nullptr;
  // Destroying the last copy of this pointer unloads the driver's library.
  std::shared_ptr<void> library;
};

}  // namespace kerf::nvml
