#pragma once

#include <array>
#include <vector>

#include "scheduler/scoring/scoring_policy.h"

namespace kerf {

// Shares and leftovers are counted in hundredths of a GPU. Shares are rounded up, leftovers down.
inline constexpr std::size_t kHundredths = 100;
using ByHundredths = std::array<double, kHundredths + 1>;

// The expected GPU pods that make one request of the WorkloadMix.
struct Expected {
  const Request* request = nullptr;
  double pods = 0;
  std::size_t models = 0;  // A position in SupplyAndDemand::model_lists.
  double each = 0;  // The thousandths taken of each GPU's compute or memory, whichever is more.

  double size() const { return each * request->gpu.count; }
};

// The MIG instances that are expected on one kind of GPU.
struct ExpectedInstances {
  Shared<MigProfiles> profiles;
  std::vector<double> counts;  // One for each profile.
};

// What is free in the cluster and which pods are expected, at the start of an epoch. GPU amounts
// are in thousandths.
struct SupplyAndDemand {
  explicit SupplyAndDemand(const Epoch& epoch);

  // What is left of a GPU's compute or of its memory, whichever is less.
  std::int64_t room_of(const GpuState& gpu) const {
    const std::int64_t size = mebibytes[gpu.model.index()];
    // Usually the memory is at least as free as the compute, and that case needs no division.
    const std::int64_t by_memory = std::int64_t{gpu.free_mebibytes} * kWholeGpu.count();
    return by_memory >= gpu.free.count() * size ? gpu.free.count() : by_memory / size;
  }

  std::vector<std::int64_t> mebibytes;  // The size of a GPU, by ModelId.
  std::vector<double> free;             // The free GPU amount, by ModelId.
  std::vector<double> capacity;         // The GPU amount in all, by ModelId.
  double free_cpu = 0;
  double free_memory = 0;
  ByHundredths gpus_by_room{};
  double expected_cpu = 0;  // Summed over all pods, including those without GPUs.
  double expected_memory = 0;
  std::vector<std::vector<bool>> model_lists;  // The distinct sets of models that pods accept.
  std::vector<Expected> demands;  // Leaves out requests that accept no model of this cluster.
  std::vector<ExpectedInstances> instances;  // By ModelId.
};

}  // namespace kerf
