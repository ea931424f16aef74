#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The part of CUDA's driver API that Kerf intercepts or calls. Declaring it here lets Kerf build
// without the CUDA toolkit. tests/limiter/cuda_conformance.cpp checks these declarations against
// NVIDIA's cuda.h.
namespace kerf::cuda {

// NOLINTNEXTLINE(performance-enum-size): the size of a C enum.
enum class Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kNotFound = 500,
  kNotReady = 600,
  kNotSupported = 801,
};

using Device = int;
using Address = std::uint64_t;
using Block = std::uint64_t;  // A handle to physical memory in the virtual memory API.
using Size = std::size_t;
using Array = struct OpaqueArray*;
using Context = struct OpaqueContext*;
using Event = struct OpaqueEvent*;
using Function = struct OpaqueFunction*;
using Graph = struct OpaqueGraph*;
using GraphExec = struct OpaqueGraphExec*;
using GraphNode = struct OpaqueGraphNode*;
using Module = struct OpaqueModule*;
using Pool = struct OpaquePool*;
using Stream = struct OpaqueStream*;
using Uuid = std::array<unsigned char, 16>;

// Values of CUDA's enums and flags.
inline constexpr int kOnDevice = 1;
inline constexpr int kPinned = 1;
inline constexpr int kPoolReleaseThreshold = 4;
inline constexpr int kPoolReservedMemory = 5;
inline constexpr int kGraphReservedMemory = 2;
inline constexpr int kRelaxedCapture = 2;
inline constexpr int kChildGraphNode = 4;
inline constexpr int kAllocationNode = 10;
inline constexpr int kFreeNode = 11;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr unsigned kLayeredArray = 0x01;
inline constexpr unsigned kCubemapArray = 0x04;
inline constexpr unsigned kSparseArray = 0x40;
inline constexpr unsigned kDeferredArray = 0x80;
inline constexpr std::uint64_t kLegacyStreamFlag = 1;
inline constexpr std::uint64_t kPerThreadStreamFlag = 2;
inline constexpr std::uintptr_t kPerThreadStream = 2;

struct Location {
  int type;
  int id;
};

// CUDA_ARRAY_DESCRIPTOR.
struct FlatArrayShape {
  Size width;
  Size height;
  unsigned format;
  unsigned channels;
};

// CUDA_ARRAY3D_DESCRIPTOR.
struct ArrayShape {
  Size width;
  Size height;
  Size depth;
  unsigned format;
  unsigned channels;
  unsigned flags;
};

// CUmemAllocationProp. Here and in PoolProperties, `more` covers the fields that Kerf does not
// read.
struct BlockProperties {
  int type;
  int handle_types;
  Location location;
  std::array<std::uint64_t, 2> more;
};

// CUmemPoolProps.
struct PoolProperties {
  int type;
  int handle_types;
  Location location;
  std::array<std::uint64_t, 9> more;
};

// CUDA_MEM_ALLOC_NODE_PARAMS.
struct AllocationNode {
  PoolProperties pool;
  const void* access;
  Size access_count;
  Size bytes;
  Address address;
};

// CUlaunchConfig.
struct LaunchConfig {
  std::array<unsigned, 7> sizes;
  Stream stream;
  void* attributes;
  unsigned attribute_count;
};

// CUDA_LAUNCH_PARAMS.
struct DeviceLaunch {
  Function function;
  std::array<unsigned, 7> sizes;
  Stream stream;
  void** arguments;
};

// Each list below calls X(symbol, name, version, parameter types...) once per function. Every
// function returns a Status. cuGetProcAddress returns `symbol` when it is called with `name` and
// `version`.

// Lists a function together with its _ptsz variant, which uses the per-thread default stream.
#define KERF_CUDA_WITH_PTSZ(X, name, version, per_thread_version, ...) \
  X(name, name, version, __VA_ARGS__) X(name##_ptsz, name, per_thread_version, __VA_ARGS__)

#define KERF_CUDA_LAUNCH_SIZES unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned

// The functions that libkerf-limit.so exports in place of the driver's.
// clang-format off
#define KERF_CUDA_INTERCEPTED(X) \
  X(cuGetProcAddress, cuGetProcAddress, 11030, const char*, void**, int, std::uint64_t) \
  X(cuGetProcAddress_v2, cuGetProcAddress, 12000, const char*, void**, int, std::uint64_t, int*) \
  X(cuDeviceTotalMem_v2, cuDeviceTotalMem, 3020, Size*, Device) \
  X(cuMemGetInfo_v2, cuMemGetInfo, 3020, Size*, Size*) \
  X(cuMemAlloc, cuMemAlloc, 2000, unsigned*, unsigned) \
  X(cuMemAlloc_v2, cuMemAlloc, 3020, Address*, Size) \
  X(cuMemAllocPitch, cuMemAllocPitch, 2000, unsigned*, unsigned*, unsigned, unsigned, unsigned) \
  X(cuMemAllocPitch_v2, cuMemAllocPitch, 3020, Address*, Size*, Size, Size, unsigned) \
  X(cuMemAllocManaged, cuMemAllocManaged, 6000, Address*, Size, unsigned) \
  X(cuMemFree_v2, cuMemFree, 3020, Address) \
  X(cuArrayCreate, cuArrayCreate, 2000, Array*, const void*) \
  X(cuArrayCreate_v2, cuArrayCreate, 3020, Array*, const FlatArrayShape*) \
  X(cuArray3DCreate, cuArray3DCreate, 2000, Array*, const void*) \
  X(cuArray3DCreate_v2, cuArray3DCreate, 3020, Array*, const ArrayShape*) \
  X(cuArrayDestroy, cuArrayDestroy, 2000, Array) \
  X(cuMipmappedArrayCreate, cuMipmappedArrayCreate, 5000, Array*, const ArrayShape*, unsigned) \
  X(cuMipmappedArrayDestroy, cuMipmappedArrayDestroy, 5000, Array) \
  X(cuMemCreate, cuMemCreate, 10020, Block*, Size, const BlockProperties*, std::uint64_t) \
  X(cuMemRelease, cuMemRelease, 10020, Block) \
  X(cuMemRetainAllocationHandle, cuMemRetainAllocationHandle, 11000, Block*, void*) \
  X(cuMemMap, cuMemMap, 10020, Address, Size, Size, Block, std::uint64_t) \
  X(cuMemUnmap, cuMemUnmap, 10020, Address, Size) \
  KERF_CUDA_WITH_PTSZ(X, cuMemAllocAsync, 11020, 11020, Address*, Size, Stream) \
  KERF_CUDA_WITH_PTSZ(X, cuMemAllocFromPoolAsync, 11020, 11020, Address*, Size, Pool, Stream) \
  KERF_CUDA_WITH_PTSZ(X, cuMemFreeAsync, 11020, 11020, Address, Stream) \
  X(cuMemPoolCreate, cuMemPoolCreate, 11020, Pool*, const PoolProperties*) \
  X(cuMemPoolDestroy, cuMemPoolDestroy, 11020, Pool) \
  X(cuMemPoolTrimTo, cuMemPoolTrimTo, 11020, Pool, Size) \
  X(cuCtxSynchronize, cuCtxSynchronize, 2000, void) \
  X(cuCtxSynchronize_v2, cuCtxSynchronize, 13000, Context) \
  X(cuEventSynchronize, cuEventSynchronize, 2000, Event) \
  KERF_CUDA_WITH_PTSZ(X, cuStreamSynchronize, 2000, 7000, Stream) \
  X(cuGraphInstantiate, cuGraphInstantiate, 10000, GraphExec*, Graph, GraphNode*, char*, Size) \
  X(cuGraphInstantiate_v2, cuGraphInstantiate, 11000, GraphExec*, Graph, GraphNode*, char*, Size) \
  X(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, 11040, GraphExec*, Graph, std::uint64_t) \
  KERF_CUDA_WITH_PTSZ(X, cuGraphInstantiateWithParams, 12000, 12000, GraphExec*, Graph, void*) \
  X(cuGraphExecDestroy, cuGraphExecDestroy, 10000, GraphExec) \
  X(cuDeviceGraphMemTrim, cuDeviceGraphMemTrim, 11040, Device) \
  X(cuCtxDestroy, cuCtxDestroy, 2000, Context) \
  X(cuCtxDestroy_v2, cuCtxDestroy, 4000, Context) \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 7000, Context*, Device) \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease, 7000, Device) \
  X(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, 11000, Device) \
  X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset, 7000, Device) \
  X(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, 11000, Device) \
  KERF_CUDA_WITH_PTSZ(X, cuLaunchKernel, 4000, 7000, Function, KERF_CUDA_LAUNCH_SIZES, Stream, void**, void**) \
  KERF_CUDA_WITH_PTSZ(X, cuLaunchKernelEx, 11060, 11060, const LaunchConfig*, Function, void**, void**) \
  KERF_CUDA_WITH_PTSZ(X, cuLaunchCooperativeKernel, 9000, 9000, Function, KERF_CUDA_LAUNCH_SIZES, Stream, void**) \
  X(cuLaunchCooperativeKernelMultiDevice, cuLaunchCooperativeKernelMultiDevice, 9000, DeviceLaunch*, unsigned, unsigned) \
  X(cuLaunch, cuLaunch, 2000, Function) \
  X(cuLaunchGrid, cuLaunchGrid, 2000, Function, int, int) \
  X(cuLaunchGridAsync, cuLaunchGridAsync, 2000, Function, int, int, Stream) \
  KERF_CUDA_WITH_PTSZ(X, cuGraphLaunch, 10000, 10000, GraphExec, Stream)

// The functions that Kerf calls but does not intercept.
#define KERF_CUDA_CALLED(X) \
  X(cuInit, cuInit, 2000, unsigned) \
  X(cuDeviceGetUuid, cuDeviceGetUuid, 9020, Uuid*, Device) \
  X(cuDevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState, 7000, Device, unsigned*, int*) \
  X(cuCtxGetCurrent, cuCtxGetCurrent, 4000, Context*) \
  X(cuCtxSetCurrent, cuCtxSetCurrent, 4000, Context) \
  X(cuCtxGetDevice, cuCtxGetDevice, 2000, Device*) \
  X(cuStreamGetDevice, cuStreamGetDevice, 12080, Stream, Device*) \
  X(cuDeviceGetMemPool, cuDeviceGetMemPool, 11020, Pool*, Device) \
  X(cuDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool, 11020, Pool*, Device) \
  X(cuMemPoolGetAttribute, cuMemPoolGetAttribute, 11020, Pool, int, void*) \
  X(cuMemPoolSetAttribute, cuMemPoolSetAttribute, 11020, Pool, int, void*) \
  X(cuDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute, 11040, Device, int, void*) \
  X(cuGraphCreate, cuGraphCreate, 10000, Graph*, unsigned) \
  X(cuGraphAddMemAllocNode, cuGraphAddMemAllocNode, 11040, GraphNode*, Graph, const GraphNode*, Size, AllocationNode*) \
  X(cuGraphAddMemFreeNode, cuGraphAddMemFreeNode, 11040, GraphNode*, Graph, const GraphNode*, Size, Address) \
  X(cuGraphGetNodes, cuGraphGetNodes, 10000, Graph, GraphNode*, Size*) \
  X(cuGraphNodeGetType, cuGraphNodeGetType, 10000, GraphNode, int*) \
  X(cuGraphChildGraphNodeGetGraph, cuGraphChildGraphNodeGetGraph, 10000, GraphNode, Graph*) \
  X(cuGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams, 11040, GraphNode, AllocationNode*) \
  X(cuGraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams, 11040, GraphNode, Address*) \
  X(cuStreamCreate, cuStreamCreate, 2000, Stream*, unsigned) \
  X(cuStreamIsCapturing, cuStreamIsCapturing, 10000, Stream, int*) \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, 10010, int*) \
  X(cuEventCreate, cuEventCreate, 2000, Event*, unsigned) \
  X(cuEventDestroy_v2, cuEventDestroy, 4000, Event) \
  X(cuEventRecord, cuEventRecord, 2000, Event, Stream) \
  X(cuEventQuery, cuEventQuery, 2000, Event) \
  X(cuEventElapsedTime, cuEventElapsedTime, 2000, float*, Event, Event) \
  X(cuModuleLoadData, cuModuleLoadData, 2000, Module*, const void*) \
  X(cuModuleGetFunction, cuModuleGetFunction, 2000, Function*, Module, const char*)
// clang-format on

#define KERF_CUDA_FUNCTIONS(X) KERF_CUDA_INTERCEPTED(X) KERF_CUDA_CALLED(X)

// Declares a function of the lists as exported, for a library that defines it.
#define KERF_CUDA_EXPORT(symbol, name, version, ...) \
  extern "C" [[gnu::visibility("default")]] Status symbol(__VA_ARGS__);

// A table with a pointer to every function of both lists.
struct Api {
#define KERF_CUDA_ENTRY(symbol, name, version, ...) Status (*symbol)(__VA_ARGS__) = nullptr;
  KERF_CUDA_FUNCTIONS(KERF_CUDA_ENTRY)
#undef KERF_CUDA_ENTRY
};

// Formats a UUID as NVML does: "GPU-" and then hexadecimal digits in five groups.
inline std::array<char, 41> uuid_text(const Uuid& uuid) {
  std::array<char, 41> text{'G', 'P', 'U'};
  std::size_t length = 3;
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || (i >= 4 && i <= 10 && i % 2 == 0)) text[length++] = '-';
    text[length++] = "0123456789abcdef"[uuid[i] >> 4];
    text[length++] = "0123456789abcdef"[uuid[i] & 15];
  }
  return text;
}

}  // namespace kerf::cuda
