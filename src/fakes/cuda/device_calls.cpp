// The fake driver's calls for devices and contexts, and cuGetProcAddress.

#include <string_view>

#include "fakes/cuda/process.h"

namespace kerf::cuda {

using namespace fake_cuda;

namespace {

template <typename Body>
Status on_gpu(Device device, Body body) {
  return locked([&](Process& process) {
    return process.has(device) ? body(process.gpu(device)) : Status::kInvalidDevice;
  });
}

}  // namespace

Status cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags,
                           int* outcome) {
  *function = nullptr;
  // The last match wins: the lists put later versions and _ptsz variants last.
  const auto consider = [&](std::string_view symbol, std::string_view its_name, int since,
                            auto* address) {
    const bool suits = !symbol.ends_with("_ptsz") || (flags & kPerThreadStreamFlag) != 0;
    if (its_name == name && since <= version && suits) *function = reinterpret_cast<void*>(address);
  };
#define KERF_CONSIDER(symbol, its_name, since, ...) consider(#symbol, #its_name, since, &(symbol));
  KERF_CUDA_FUNCTIONS(KERF_CONSIDER)
#undef KERF_CONSIDER
  set_output(outcome, *function == nullptr);
  return Status::kSuccess;
}

Status cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return *function != nullptr ? Status::kSuccess : Status::kNotFound;
}

std::uint64_t kerf_emulated_refusals() { return Process::get().gpu(0).card->refusals(); }

Status cuInit(unsigned /*flags*/) {
  return on_gpu(0, [](Gpu&) { return Status::kSuccess; });
}

Status cuDeviceGetUuid(Uuid* uuid, Device device) {
  return on_gpu(device, [&](Gpu& gpu) { return set_output(uuid, gpu.uuid); });
}

Status cuDeviceTotalMem_v2(Size* bytes, Device device) {
  return on_gpu(device, [&](Gpu& gpu) { return set_output(bytes, gpu.card->total()); });
}

Status cuDevicePrimaryCtxRetain(Context* context, Device device) {
  return on_gpu(device, [&](Gpu& gpu) {
    if (gpu.context.references == 0 && !gpu.card->take(gpu.context.bytes)) {
      return Status::kOutOfMemory;
    }
    ++gpu.context.references;
    return set_output(context, &gpu.context);
  });
}

Status cuDevicePrimaryCtxGetState(Device device, unsigned* flags, int* is_active) {
  set_output(flags, 0);
  return on_gpu(device,
                [&](Gpu& gpu) { return set_output(is_active, gpu.context.references > 0); });
}

Status cuDevicePrimaryCtxReset_v2(Device device) {
  return locked([&](Process& process) {
    for (const auto& [address, one] : std::map(process.allocations)) {
      if (one.device == device && one.ends_with_context) process.release(address);
    }
    return process.has(device) ? Status::kSuccess : Status::kInvalidDevice;
  });
}

Status cuDevicePrimaryCtxRelease_v2(Device device) {
  return on_gpu(device, [&](Gpu& gpu) {
    if (--gpu.context.references == 0) gpu.card->give_back(gpu.context.bytes);
    return gpu.context.references > 0 ? Status::kSuccess : cuDevicePrimaryCtxReset_v2(device);
  });
}

Status cuDevicePrimaryCtxReset(Device device) { return cuDevicePrimaryCtxReset_v2(device); }
Status cuDevicePrimaryCtxRelease(Device device) { return cuDevicePrimaryCtxRelease_v2(device); }
Status cuCtxDestroy_v2(Context context) { return cuDevicePrimaryCtxReset_v2(context->device); }
Status cuCtxDestroy(Context context) { return cuCtxDestroy_v2(context); }
Status cuCtxGetCurrent(Context* context) { return set_output(context, this_thread().context); }
Status cuCtxSetCurrent(Context context) { return set_output(&this_thread().context, context); }

Status cuCtxGetDevice(Device* device) {
  const Context context = this_thread().context;
  return context != nullptr ? set_output(device, context->device) : Status::kInvalidContext;
}

Status cuStreamGetDevice(Stream /*stream*/, Device* device) { return cuCtxGetDevice(device); }

Status cuDeviceGetDefaultMemPool(Pool* pool, Device device) {
  return on_gpu(device, [&](Gpu& gpu) { return set_output(pool, &gpu.pool); });
}

Status cuDeviceGetMemPool(Pool* pool, Device device) {
  return cuDeviceGetDefaultMemPool(pool, device);
}

Status cuDeviceGetGraphMemAttribute(Device device, int attribute, void* value) {
  if (attribute != kGraphReservedMemory) return Status::kNotSupported;
  return on_gpu(device, [&](Gpu& gpu) {
    return set_output(static_cast<std::uint64_t*>(value), gpu.for_graphs.reserved);
  });
}

Status cuDeviceGraphMemTrim(Device device) {
  return on_gpu(device, [&](Gpu& gpu) { return cuMemPoolTrimTo(&gpu.for_graphs, 0); });
}

}  // namespace kerf::cuda
