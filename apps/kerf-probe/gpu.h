#pragma once

#include <cstdint>
#include <string>

#include "limiter/abi/cuda_api.h"

namespace kerf::probe {

inline constexpr std::uint64_t kMebibyte = 1 << 20;

// The first GPU, reached as CUDA's runtime does it: by dlopen() and cuGetProcAddress().
struct Gpu : cuda::Api {
  // Ends the program if there is none.
  Gpu();

  // Ends the program unless it is a success.
  static void insist(cuda::Status status, const char* what);

  std::string uuid() const;
  // What NVML says, or zero if it cannot.
  std::uint64_t total_by_nvml() const;
  // A kernel whose one argument is how often it loops, at some nanoseconds each.
  cuda::Function load_kernel() const;
};

// For each way of allocating, prints how many MiB it gets before it is refused, up to `most_mib`.
void fill_in_every_way(const Gpu& gpu, std::uint64_t most_mib);

}  // namespace kerf::probe
