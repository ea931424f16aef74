// The fake NVML's functions that concern no single GPU.

#include <thread>

#include "base/clock.h"
#include "base/environment.h"
#include "fakes/nvml/exports.h"

namespace kerf::nvml {

const char* kerf_emulate(const char* file) {
  static std::string problem;
  const auto loaded = Emulator::Lock()->load(file);
  if (loaded) return nullptr;
  problem = loaded.error().message;
  return problem.c_str();
}

const char* nvmlErrorString(Status status) {
  if (status == Status::kGpuIsLost) return "GPU is lost";
  if (status == Status::kResetRequired) return "GPU requires reset";
  if (status == Status::kDriverNotLoaded) return "Driver Not Loaded";
  if (status == Status::kInUse) return "In use by another client";
  if (status == Status::kNoPermission) return "Insufficient Permissions";
  if (status == Status::kInsufficientResources) return "Insufficient Resources";
  return status == Status::kNotSupported ? "Not Supported" : "Unknown Error";
}

Status nvmlInit_v2() {
  const Emulator::Lock emulator;
  if (!emulator->is_loaded() && !emulator->load(environment("KERF_EMULATE"))) {
    return Status::kDriverNotLoaded;
  }
  if (!emulator->machine().driver_loaded) return Status::kDriverNotLoaded;
  emulator->reload_mig_state();
  ++emulator->initialisations;
  return Status::kSuccess;
}

Status nvmlShutdown() {
  const Emulator::Lock emulator;
  if (emulator->initialisations == 0) return Status::kUninitialized;
  --emulator->initialisations;
  return Status::kSuccess;
}

Status nvmlSystemGetDriverVersion(char* version, unsigned size) {
  return set_text_output(version, size, Emulator::Lock()->machine().driver_version);
}

Status nvmlSystemGetCudaDriverVersion(int* version) {
  return set_output(version, Emulator::Lock()->machine().cuda_version);
}

Status nvmlDeviceGetCount_v2(unsigned* count) {
  return set_output(count, Emulator::Lock()->machine().gpus.size());
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  const Emulator::Lock emulator;
  const std::vector<EmulatedGpu>& gpus = emulator->machine().gpus;
  if (index >= gpus.size()) return Status::kInvalidArgument;
  return gpus[index].lost ? Status::kGpuIsLost
                          : set_output(handle, emulator->handle_of(gpus[index].device.uuid));
}

// Every call returns the same event set.
Status nvmlEventSetCreate(EventSet* set) {
  return set_output(set, reinterpret_cast<EventSet>(Emulator::Lock().operator->()));
}

Status nvmlEventSetFree(EventSet /*set*/) {
  Emulator::Lock()->stop_listening();
  return Status::kSuccess;
}

Status nvmlEventSetWait_v2(EventSet /*set*/, Event* event, unsigned timeout_ms) {
  for (const Millis deadline = steady_now() + Millis(timeout_ms);;) {
    if (const auto next = Emulator::Lock()->take_event()) return set_output(event, *next);
    if (steady_now() >= deadline) return Status::kTimeout;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace kerf::nvml
