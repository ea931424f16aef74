#pragma once

#include <array>
#include <vector>

#include "scheduler/scoring/scoring_policy.h"

namespace kerf {

// Shares and leftovers are counted in hundredths of a GPU: shares rounded up, leftovers down.
inline constexpr std::size_t kHundredths = 100;
using ByHundredths = std::array<double, kHundredths + 1>;

// The GPU pods of one request in the mix.
struct Expected {
  const Request* request = nullptr;
  double pods = 0;
  std::size_t models = 0;  // A position in Outlook::model_lists.
  double each = 0;         // Thousandths of each GPU, of compute or of memory, whichever is more.

  double size() const { return each * request->gpu.count; }
};

// What is free and what is expected, at the start of an epoch. Amounts are in thousandths of a GPU.
struct SupplyAndDemand {
  explicit SupplyAndDemand(const Epoch& epoch);

  // What is left of a GPU's compute or of its memory, whichever is less.
  std::int64_t room_of(const GpuState& gpu) const {
    const std::int64_t size = mebibytes[gpu.model.index()];
    // Mostly the memory is at least as free, which takes no division to see.
    const std::int64_t by_memory = std::int64_t{gpu.free_mebibytes} * kWholeGpu.count();
    return by_memory >= gpu.free.count() * size ? gpu.free.count() : by_memory / size;
  }

  std::vector<std::int64_t> mebibytes;  // By model.
  std::vector<double> free;             // By model.
  double free_cpu = 0;
  double free_memory = 0;
  ByHundredths gpus_by_room{};
  double expected_cpu = 0;  // Of all pods, those with no GPU too.
  double expected_memory = 0;
  std::vector<std::vector<bool>> model_lists;  // The different sets of models that pods accept.
  std::vector<Expected> demands;               // Without those that accept no model here.
};

}  // namespace kerf
