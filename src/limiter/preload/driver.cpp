#include "limiter/preload/driver.h"

#include <atomic>

#include "limiter/preload/system.h"

namespace kerf::limit {
namespace {

template <typename... Arguments>
void find_real(void* library, const char* name, cuda::Status (*&entry)(Arguments...)) {
  entry = [](Arguments...) { return cuda::Status::kNotSupported; };
  if (void* found = library != nullptr ? real_dlsym()(library, name) : nullptr) {
    entry = reinterpret_cast<cuda::Status (*)(Arguments...)>(found);
  }
}

// Takes no lock, because the caller may be the dynamic loader, which holds a lock of its own.
[[gnu::noinline]] const cuda::Api* load_driver(std::atomic<const cuda::Api*>& loaded) {
  auto* api = make<cuda::Api>();
  void* library = open_library("libcuda.so.1", true);
#define KERF_CUDA_FIND(symbol, ...) find_real(library, #symbol, api->symbol);
  KERF_CUDA_FUNCTIONS(KERF_CUDA_FIND)
#undef KERF_CUDA_FIND
  if (library != nullptr) loaded = api;
  return api;
}

}  // namespace

const cuda::Api& driver() {
  static constinit std::atomic<const cuda::Api*> loaded = nullptr;
  const cuda::Api* api = loaded.load(std::memory_order_acquire);
  return api != nullptr ? *api : *load_driver(loaded);
}

bool is_capturing(cuda::Stream stream) {
  int state = 0;
  const cuda::Status status = driver().cuStreamIsCapturing(stream, &state);
  return ok(status) && state != 0;
}

}  // namespace kerf::limit
