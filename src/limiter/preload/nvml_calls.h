#pragma once

#include <cstdint>

// The two NVML functions that report a GPU's memory. The library intercepts them to report the
// share's memory instead.
namespace kerf::limit {

inline constexpr const char* kNvmlLibrary = "libnvidia-ml.so.1";

struct NvmlMemory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

struct NvmlMemory2 {
  unsigned version;
  std::uint64_t total;
  std::uint64_t reserved;
  std::uint64_t free;
  std::uint64_t used;
};

// A test compares the structs above with NVIDIA's header, which also declares these functions.
#ifndef NVML_API_VERSION
extern "C" [[gnu::visibility("default")]] int nvmlDeviceGetMemoryInfo(void* gpu,
                                                                      NvmlMemory* memory);
extern "C" [[gnu::visibility("default")]] int nvmlDeviceGetMemoryInfo_v2(void* gpu,
                                                                         NvmlMemory2* memory);
#endif

}  // namespace kerf::limit
