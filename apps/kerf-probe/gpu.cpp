#include "kerf-probe/gpu.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <dlfcn.h>

namespace kerf::probe {
namespace {

constexpr const char* kKernel = R"(.version 6.0
.target sm_50
.address_size 64
.visible .global .align 8 .u64 sink;
.visible .entry spin(.param .u64 loops) {
  .reg .pred more;
  .reg .u64 left, value;
  ld.param.u64 left, [loops];
  mov.u64 value, 1;
again:
  mad.lo.u64 value, value, value, left;
  sub.u64 left, left, 1;
  setp.gt.s64 more, left, 0;
  @more bra again;
  st.global.u64 [sink], value;
  ret;
})";

template <typename... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : -1;
}

template <typename... Arguments>
void look_up(void* library, const char* name, int version, std::uint64_t flags,
             cuda::Status (*&entry)(Arguments...)) {
  void* function = nullptr;
  call(library, "cuGetProcAddress", name, &function, version, flags);
  entry = [](Arguments...) { return cuda::Status::kNotSupported; };
  if (function != nullptr) entry = reinterpret_cast<cuda::Status (*)(Arguments...)>(function);
}

}  // namespace

Gpu::Gpu() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) check(cuda::Status::kNotFound, "loading libcuda.so.1");
#define KERF_LOOK_UP(symbol, name, version, ...) \
  look_up(library, #name, version,               \
          std::string_view(#symbol).ends_with("_ptsz") ? cuda::kPerThreadStreamFlag : 0, symbol);
  KERF_CUDA_FUNCTIONS(KERF_LOOK_UP)
#undef KERF_LOOK_UP
  cuda::Context context = nullptr;
  check(cuInit(0), "cuInit");
  check(cuDevicePrimaryCtxRetain(&context, 0), "cuDevicePrimaryCtxRetain");
  check(cuCtxSetCurrent(context), "cuCtxSetCurrent");
}

void Gpu::check(cuda::Status status, const char* what) {
  if (status == cuda::Status::kSuccess) return;
  std::fflush(stdout);
  std::fprintf(stderr, "kerf-probe: %s failed with CUDA error %d\n", what,
               static_cast<int>(status));
  std::_Exit(1);
}

std::string Gpu::uuid() const {
  cuda::Uuid uuid{};
  check(cuDeviceGetUuid(&uuid, 0), "cuDeviceGetUuid");
  return cuda::uuid_text(uuid).data();
}

std::uint64_t Gpu::total_by_nvml() const {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  call(library, "nvmlInit_v2");
  void* gpu = nullptr;
  for (unsigned index = 0; call(library, "nvmlDeviceGetHandleByIndex_v2", index, &gpu) == 0;
       ++index) {
    std::array<char, 96> name{};
    std::array<std::uint64_t, 3> memory{};
    call(library, "nvmlDeviceGetUUID", gpu, name.data(), unsigned{sizeof name});
    if (name.data() == uuid() && call(library, "nvmlDeviceGetMemoryInfo", gpu, &memory) == 0) {
      return memory[0];
    }
  }
  return 0;
}

cuda::Function Gpu::load_kernel() const {
  cuda::Module module = nullptr;
  cuda::Function kernel = nullptr;
  check(cuModuleLoadData(&module, kKernel), "cuModuleLoadData");
  check(cuModuleGetFunction(&kernel, module, "spin"), "cuModuleGetFunction");
  return kernel;
}

}  // namespace kerf::probe
