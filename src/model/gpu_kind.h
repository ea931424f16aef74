#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/node.h"
#include "model/request.h"

namespace kerf {

// The properties of a GPU that decide which requests accept it. The ledger gives each distinct
// GpuKind a ModelId.
struct GpuKind {
  std::string product;
  Bytes memory;
  std::optional<std::vector<GpuPool>> pools;
  bool claimable = false;
  Bytes total_memory;
  GpuVendor vendor = GpuVendor::kNvidia;
  Shared<MigProfiles> mig_profiles;

  static GpuKind of(const Gpu& gpu) {
    return {gpu.product,        gpu.memory, gpu.pools,       gpu.claimable,
            gpu.total_memory(), gpu.vendor, gpu.mig_profiles};
  }

  // Whether the request accepts such a GPU, however much of it is free.
  bool suits(const Request& request) const;
  // The profile of the instance that would be created on such a GPU for the request's first part.
  // It points into `mig_profiles`, and is null if the request gets none.
  const MigProfile* mig_profile_for(const Request& request) const;

  bool operator==(const GpuKind&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const GpuKind& kind) {
    return Hash::combine(std::move(hash), kind.product, kind.memory,
                         kind.pools.value_or(std::vector<GpuPool>()));
  }
};

// Whether an instance of this profile has all the compute and memory of a share.
bool holds(const MigProfile& profile, const GpuDemand& share);

}  // namespace kerf
