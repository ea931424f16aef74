#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>

#include "fakes/nvml/emulator.h"

// The functions that the fake libnvidia-ml.so.1 exports, and the helpers that implement them.
// `kerf-agent --emulate` loads this library in place of the driver's.
namespace kerf::nvml {

#pragma GCC visibility push(default)
extern "C" {
#define KERF_NVML_DECLARE(name, ...) Status name(__VA_ARGS__);
KERF_NVML_FUNCTIONS(KERF_NVML_DECLARE)
#undef KERF_NVML_DECLARE
const char* nvmlErrorString(Status status);  // NOLINT(readability-identifier-naming)

// Selects the emulation file, in place of $KERF_EMULATE. Returns an error message, or null on
// success.
const char* kerf_emulate(const char* file);
// Reports the GPU's PCIe root, which the agent reads from sysfs for a real GPU.
Status kerf_pcie_root(Handle handle, char* root, unsigned size);
}
#pragma GCC visibility pop

// Returns body(target) or body(target, emulator) for the device of `handle`. Returns an error
// instead if the emulation file makes the NVML call named `function` fail on that GPU.
template <typename Body>
Status on_device(std::string_view function, Handle handle, Body body) {
  constexpr std::array<std::string_view, 5> kOnEveryCard = {
      "nvmlDeviceGetUUID", "nvmlDeviceGetName", "nvmlDeviceGetMinorNumber",
      "nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetMemoryInfo"};
  const Emulator::Lock emulator;
  if (emulator->initialisations == 0) return Status::kUninitialized;
  if (handle == nullptr) return Status::kInvalidArgument;
  const Emulator::Target target = emulator->target_of(handle);
  if (target.gpu == nullptr || target.gpu->lost ||
      target.gpu->failing.contains(std::string(function))) {
    return Status::kGpuIsLost;
  }
  if (target.gpu->unsupported.contains(std::string(function)) ||
      (target.gpu->old && std::ranges::count(kOnEveryCard, function) == 0)) {
    return Status::kNotSupported;
  }
  if constexpr (std::is_invocable_v<Body, Emulator::Target>) {
    return body(target);
  } else {
    return body(target, emulator);
  }
}

// Stores `value` in an output parameter, and returns success.
template <typename Out, typename Value>
Status set_output(Out* out, Value value) {
  *out = static_cast<Out>(value);
  return Status::kSuccess;
}

inline Status set_text_output(char* out, unsigned size, std::string_view text) {
  if (text.size() >= size) return Status::kInsufficientSize;
  out[text.copy(out, text.size())] = '\0';
  return Status::kSuccess;
}

}  // namespace kerf::nvml
