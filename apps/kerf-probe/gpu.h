#pragma once

#include <cstdint>
#include <string>

#include "limiter/abi/cuda_api.h"

namespace kerf::probe {

inline constexpr std::uint64_t kMebibyte = 1 << 20;

// The CUDA functions, with the first GPU's primary context made current. They are found as CUDA's
// runtime finds them, by dlopen() and cuGetProcAddress(), so the limiter sees the probe as it sees
// a real program.
struct Gpu : cuda::Api {
  // Exits the program if there is no usable GPU.
  Gpu();

  // Exits the program, naming `what`, unless `status` is a success.
  static void check(cuda::Status status, const char* what);

  std::string uuid() const;
  // Returns the GPU's total memory in bytes as NVML reports it, or zero if NVML cannot.
  std::uint64_t total_by_nvml() const;
  // Loads a kernel whose one argument is its number of loop iterations. Each takes a few
  // nanoseconds.
  cuda::Function load_kernel() const;
};

// For each way of allocating, allocates up to `max_mib`, prints the MiB obtained and the last
// status, and frees the memory.
void fill_in_every_way(const Gpu& gpu, std::uint64_t max_mib);

}  // namespace kerf::probe
