// Makes dlsym() and cuGetProcAddress() return the interceptors in place of the driver's functions.

#include "limiter/preload/lookup.h"

#include <array>
#include <cstring>

#include "limiter/preload/driver.h"
#include "limiter/preload/nvml_calls.h"
#include "limiter/preload/system.h"

namespace kerf::limit {
namespace {

struct Interceptor {
  const char* symbol;
  const char* name;
  int version;
  void* (*function)();
};

#define KERF_INTERCEPTOR(symbol, name, version, ...) \
  Interceptor{#symbol, #name, version, [] { return reinterpret_cast<void*>(&cuda::symbol); }},
#define KERF_NVML_INTERCEPTOR(symbol) \
  Interceptor{#symbol, "", 0, [] { return reinterpret_cast<void*>(&(symbol)); }},
constexpr std::array kInterceptors = {KERF_CUDA_INTERCEPTED(KERF_INTERCEPTOR) KERF_NVML_INTERCEPTOR(
    nvmlDeviceGetMemoryInfo) KERF_NVML_INTERCEPTOR(nvmlDeviceGetMemoryInfo_v2)};
#undef KERF_INTERCEPTOR
#undef KERF_NVML_INTERCEPTOR

const Interceptor* find_interceptor(const char* symbol) {
  if (symbol == nullptr || (symbol[0] != 'c' && symbol[0] != 'n')) return nullptr;
  for (const Interceptor& one : kInterceptors) {
    if (std::strcmp(one.symbol, symbol) == 0) return &one;
  }
  return nullptr;
}

// Returns the interceptor for a function that cuGetProcAddress has found, or `found` if there is
// none. One name stands for different functions, with different parameters, in different versions
// of CUDA. So this looks up each known version in the driver and compares the addresses.
void* interceptor_for_address(const char* name, void* found, std::uint64_t flags) {
  bool is_known = false;
  for (const Interceptor& one : kInterceptors) {
    // Names match by prefix, because since CUDA 12 cuGraphInstantiate means
    // cuGraphInstantiateWithFlags.
    if (name[0] == '\0' || std::strncmp(one.name, name, std::strlen(name)) != 0) continue;
    const bool is_per_thread = std::strstr(one.symbol, "_ptsz") != nullptr;
    if (is_per_thread && (flags & cuda::kPerThreadStreamFlag) == 0) continue;
    void* same = nullptr;
    driver().cuGetProcAddress(one.name, &same, one.version,
                              is_per_thread ? cuda::kPerThreadStreamFlag : cuda::kLegacyStreamFlag);
    if (same == found) return one.function();
    is_known |= std::strcmp(one.name, name) == 0;
  }
  if (is_known) {
    print_warning("calls to this function are not limited, because its version is unknown", name);
  }
  return found;
}

}  // namespace

bool is_intercepted(const char* symbol) { return find_interceptor(symbol) != nullptr; }

void* interceptor_for(const char* symbol, void* found) {
  const Interceptor& interceptor = *find_interceptor(symbol);
  void* library = open_library(interceptor.version > 0 ? "libcuda.so.1" : kNvmlLibrary, false);
  return library != nullptr && found == real_dlsym()(library, symbol) ? interceptor.function()
                                                                      : found;
}

}  // namespace kerf::limit

namespace kerf::cuda {

Status cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  const Status status = limit::driver().cuGetProcAddress(name, function, version, flags);
  if (limit::ok(status) && *function != nullptr) {
    *function = limit::interceptor_for_address(name, *function, flags);
  }
  return status;
}

Status cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags,
                           int* outcome) {
  const Status status =
      limit::driver().cuGetProcAddress_v2(name, function, version, flags, outcome);
  if (limit::ok(status) && *function != nullptr) {
    *function = limit::interceptor_for_address(name, *function, flags);
  }
  return status;
}

}  // namespace kerf::cuda
