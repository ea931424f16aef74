#include "limiter/preload/nvml_calls.h"

#include <algorithm>

#include "limiter/preload/tenant.h"

namespace kerf::limit {
namespace {

constexpr int kNvmlFunctionNotFound = 13;

template <typename... Arguments>
int call_nvml(const char* name, Arguments... arguments) {
  void* library = open_library(kNvmlLibrary, true);
  void* function = library != nullptr ? real_dlsym()(library, name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                             : kNvmlFunctionNotFound;
}

// Replaces the GPU's figures by the share's. Returns false, and changes nothing, if the GPU's
// memory is not limited.
template <typename Memory>
bool narrow_to_share(void* gpu, Memory& memory) {
  decltype(ShareTerms::gpu) uuid{};
  if (call_nvml("nvmlDeviceGetUUID", gpu, uuid.data(), unsigned{sizeof uuid}) != 0) return false;
  Account* account = Tenant::account_in(Tenant::get().share_of(uuid.data()));
  if (account == nullptr) return false;
  memory.total = account->terms().memory_bytes;
  memory.used = Tenant::get().holdings().in_use(*account, false);
  memory.free = std::min(memory.free, memory.total - memory.used);
  return true;
}

}  // namespace

int nvmlDeviceGetMemoryInfo(void* gpu, NvmlMemory* memory) {
  const int status = call_nvml(__func__, gpu, memory);
  if (status == 0) narrow_to_share(gpu, *memory);
  return status;
}

int nvmlDeviceGetMemoryInfo_v2(void* gpu, NvmlMemory2* memory) {
  const int status = call_nvml(__func__, gpu, memory);
  if (status == 0 && narrow_to_share(gpu, *memory)) memory->reserved = 0;
  return status;
}

}  // namespace kerf::limit
