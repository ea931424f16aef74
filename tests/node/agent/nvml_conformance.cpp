// Compiles only if Kerf's declarations of NVML agree with NVIDIA's own header.

#include <cstddef>
#include <type_traits>

#include <nvml.h>

#include "limiter/preload/nvml_calls.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace {

namespace ours = kerf::nvml;

template <typename Ours, typename Theirs>
constexpr bool is_passed_alike() {
  if constexpr (std::is_same_v<Ours, ours::Handle> || std::is_same_v<Ours, ours::EventSet> ||
                std::is_same_v<Ours, ours::GpuInstanceHandle> ||
                std::is_same_v<Ours, ours::ComputeInstanceHandle>) {
    return std::is_pointer_v<Theirs>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return is_passed_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_pointer_v<Ours> && !std::is_pointer_v<Theirs>;
  }
}

template <typename... Ours, typename... Theirs>
constexpr bool agree(ours::Status (*ours::Api::*)(Ours...), nvmlReturn_t (*)(Theirs...)) {
  return (is_passed_alike<Ours, Theirs>() && ...);
}

#define CHECK_FUNCTION(name, ...) static_assert(agree(&ours::Api::name, &::name), #name);
KERF_NVML_OLDER_FUNCTIONS(CHECK_FUNCTION)
#ifdef HAS_NEWEST_FUNCTIONS
KERF_NVML_NEWEST_FUNCTIONS(CHECK_FUNCTION)
static_assert(offsetof(ours::MemoryLimits, hard) == offsetof(nvmlSetMemoryLimits_v1_t, hardLimit));
#endif

static_assert(sizeof(kerf::limit::NvmlMemory) == sizeof(nvmlMemory_t));
static_assert(sizeof(kerf::limit::NvmlMemory2) == sizeof(nvmlMemory_v2_t));
static_assert(offsetof(kerf::limit::NvmlMemory, free) == offsetof(nvmlMemory_t, free));
static_assert(offsetof(kerf::limit::NvmlMemory2, free) == offsetof(nvmlMemory_v2_t, free));
static_assert(offsetof(kerf::limit::NvmlMemory2, used) == offsetof(nvmlMemory_v2_t, used));
static_assert(offsetof(ours::PciInfo, bus_id) == offsetof(nvmlPciInfo_t, busId));
static_assert(offsetof(ours::Memory, total) == offsetof(nvmlMemory_t, total));
static_assert(offsetof(ours::Memory, used) == offsetof(nvmlMemory_t, used));
static_assert(offsetof(ours::MemoryInDetail, reserved) == offsetof(nvmlMemory_v2_t, reserved));
static_assert(ours::kMemoryInDetailVersion == nvmlMemory_v2);
static_assert(sizeof(ours::FabricInfo) == sizeof(nvmlGpuFabricInfo_t));
static_assert(offsetof(ours::FabricInfo, status) == offsetof(nvmlGpuFabricInfo_t, status));
static_assert(offsetof(ours::FabricInfo, state) == offsetof(nvmlGpuFabricInfo_t, state));
static_assert(ours::kNoFabric == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED);
static_assert(ours::kFabricCompleted == NVML_GPU_FABRIC_STATE_COMPLETED);
static_assert(offsetof(ours::Utilization, gpu) == offsetof(nvmlUtilization_t, gpu));
static_assert(offsetof(ours::ProcessInfo, used_memory) ==
              offsetof(nvmlProcessInfo_t, usedGpuMemory));
static_assert(offsetof(ours::ProcessSample, micros) ==
              offsetof(nvmlProcessUtilizationSample_t, timeStamp));
static_assert(offsetof(ours::ProcessSample, busy_percent) ==
              offsetof(nvmlProcessUtilizationSample_t, smUtil));
static_assert(offsetof(ours::Event, type) == offsetof(nvmlEventData_t, eventType));
static_assert(offsetof(ours::Event, data) == offsetof(nvmlEventData_t, eventData));
static_assert(offsetof(ours::Event, gpu_instance) == offsetof(nvmlEventData_t, gpuInstanceId));
static_assert(offsetof(ours::FieldValue, status) == offsetof(nvmlFieldValue_t, nvmlReturn));
static_assert(offsetof(ours::FieldValue, value) == offsetof(nvmlFieldValue_t, value));
static_assert(ours::kGpuInstanceProfileVersion == nvmlGpuInstanceProfileInfo_v2);
static_assert(offsetof(ours::GpuInstanceProfile, compute_slices) ==
              offsetof(nvmlGpuInstanceProfileInfo_v2_t, sliceCount));
static_assert(offsetof(ours::GpuInstanceProfile, most_instances) ==
              offsetof(nvmlGpuInstanceProfileInfo_v2_t, instanceCount));
static_assert(offsetof(ours::GpuInstanceProfile, mebibytes) ==
              offsetof(nvmlGpuInstanceProfileInfo_v2_t, memorySizeMB));
static_assert(offsetof(ours::GpuInstanceProfile, name) ==
              offsetof(nvmlGpuInstanceProfileInfo_v2_t, name));
static_assert(offsetof(ours::ComputeInstanceProfile, compute_slices) ==
              offsetof(nvmlComputeInstanceProfileInfo_t, sliceCount));
static_assert(offsetof(ours::GpuInstanceInfo, placement) ==
              offsetof(nvmlGpuInstanceInfo_t, placement));
static_assert(ours::kGpuInstanceKinds >= NVML_GPU_INSTANCE_PROFILE_COUNT);
static_assert(ours::kComputeInstanceKinds == NVML_COMPUTE_INSTANCE_PROFILE_COUNT);
static_assert(ours::kSharedEngines == NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED);

constexpr bool is(ours::Status status, nvmlReturn_t code) {
  return static_cast<int>(status) == code;
}

static_assert(is(ours::Status::kSuccess, NVML_SUCCESS));
static_assert(is(ours::Status::kNotSupported, NVML_ERROR_NOT_SUPPORTED));
static_assert(is(ours::Status::kInsufficientPower, NVML_ERROR_INSUFFICIENT_POWER));
static_assert(is(ours::Status::kIrqIssue, NVML_ERROR_IRQ_ISSUE));
static_assert(is(ours::Status::kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND));
static_assert(is(ours::Status::kGpuIsLost, NVML_ERROR_GPU_IS_LOST));
static_assert(is(ours::Status::kResetRequired, NVML_ERROR_RESET_REQUIRED));
static_assert(is(ours::Status::kNoPermission, NVML_ERROR_NO_PERMISSION));
static_assert(is(ours::Status::kInUse, NVML_ERROR_IN_USE));
static_assert(is(ours::Status::kInsufficientResources, NVML_ERROR_INSUFFICIENT_RESOURCES));
static_assert(is(ours::Status::kGpuNotFound, NVML_ERROR_GPU_NOT_FOUND));

static_assert(ours::kTextSize >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(ours::kTextSize >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(ours::kSwitchDeviceType == NVML_NVLINK_DEVICE_TYPE_SWITCH);
static_assert(ours::kNodeAffinityScope == NVML_AFFINITY_SCOPE_NODE);
static_assert(ours::kRecoveryActionField == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
static_assert(ours::kXidEvent == nvmlEventTypeXidCriticalError);

}  // namespace
