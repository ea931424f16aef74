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

  static GpuKind of(const Gpu& gpu) {
    return {gpu.product, gpu.memory, gpu.pools, gpu.claimable, gpu.total_memory()};
  }

  // Whether the request accepts such a GPU, however much of it is free.
  bool suits(const Request& request) const;

  bool operator==(const GpuKind&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const GpuKind& kind) {
    return Hash::combine(std::move(hash), kind.product, kind.memory,
                         kind.pools.value_or(std::vector<GpuPool>()));
  }
};

}  // namespace kerf
