// Compiles only if Kerf's declarations of CUDA agree with NVIDIA's own headers.

#include <cstddef>
#include <type_traits>

// This macro makes the header declare every symbol of the driver under its own name.
#define __CUDA_API_VERSION_INTERNAL
#include <cudaTypedefs.h>

#include "limiter/abi/cuda_api.h"

namespace {

namespace ours = kerf::cuda;

template <typename T>
concept IsOpaque = !requires { sizeof(T); };

template <typename Ours, typename Theirs>
constexpr bool is_passed_alike() {
  if constexpr (IsOpaque<Ours>) {
    return IsOpaque<Theirs> || std::is_void_v<Ours>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return is_passed_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_pointer_v<Ours> && !std::is_pointer_v<Theirs>;
  }
}

template <typename... Ours, typename... Theirs>
constexpr bool agree(ours::Status (*)(Ours...), CUresult (*)(Theirs...)) {
  return (is_passed_alike<Ours, Theirs>() && ...);
}

// The second assertion checks the version at which cuGetProcAddress returns the symbol.
// test_library.py defines each TYPE_OF_ macro as NVIDIA's typedef for that name and version.
#define CHECK_FUNCTION(symbol, name, version, ...)              \
  static_assert(agree(ours::Api().symbol, &::symbol), #symbol); \
  static_assert(agree(ours::Api().symbol, TYPE_OF_##symbol()), #symbol);
KERF_CUDA_FUNCTIONS(CHECK_FUNCTION)

static_assert(offsetof(ours::FlatArrayShape, channels) ==
              offsetof(CUDA_ARRAY_DESCRIPTOR, NumChannels));
static_assert(offsetof(ours::ArrayShape, format) == offsetof(CUDA_ARRAY3D_DESCRIPTOR, Format));
static_assert(offsetof(ours::ArrayShape, flags) == offsetof(CUDA_ARRAY3D_DESCRIPTOR, Flags));
static_assert(offsetof(ours::Location, id) == offsetof(CUmemLocation, id));
static_assert(offsetof(ours::BlockProperties, location) == offsetof(CUmemAllocationProp, location));
static_assert(offsetof(ours::PoolProperties, location) == offsetof(CUmemPoolProps, location));
static_assert(offsetof(ours::AllocationNode, bytes) ==
              offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, bytesize));
static_assert(offsetof(ours::AllocationNode, address) ==
              offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, dptr));
static_assert(offsetof(ours::LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(ours::DeviceLaunch, stream) == offsetof(CUDA_LAUNCH_PARAMS, hStream));

static_assert(static_cast<int>(ours::Status::kOutOfMemory) == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(static_cast<int>(ours::Status::kNotReady) == CUDA_ERROR_NOT_READY);
static_assert(static_cast<int>(ours::Status::kNotSupported) == CUDA_ERROR_NOT_SUPPORTED);
static_assert(ours::kOnDevice == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(ours::kPinned == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(ours::kPoolReleaseThreshold == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
static_assert(ours::kPoolReservedMemory == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
static_assert(ours::kGraphReservedMemory == CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT);
static_assert(ours::kRelaxedCapture == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(ours::kChildGraphNode == CU_GRAPH_NODE_TYPE_GRAPH);
static_assert(ours::kAllocationNode == CU_GRAPH_NODE_TYPE_MEM_ALLOC);
static_assert(ours::kFreeNode == CU_GRAPH_NODE_TYPE_MEM_FREE);
static_assert(ours::kNonBlockingStream == CU_STREAM_NON_BLOCKING);
static_assert(ours::kLayeredArray == CUDA_ARRAY3D_LAYERED);
static_assert(ours::kCubemapArray == CUDA_ARRAY3D_CUBEMAP);
static_assert(ours::kSparseArray == CUDA_ARRAY3D_SPARSE);
static_assert(ours::kDeferredArray == CUDA_ARRAY3D_DEFERRED_MAPPING);
static_assert(ours::kLegacyStreamFlag == CU_GET_PROC_ADDRESS_LEGACY_STREAM);
static_assert(ours::kPerThreadStreamFlag == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);

}  // namespace
