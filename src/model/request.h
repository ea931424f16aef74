#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/shared.h"
#include "base/units.h"
#include "model/gpu_pool.h"
#include "model/taint.h"

namespace kerf {

// No GPU, or the same amount of each of `count` different GPUs.
struct GpuDemand {
  int count = 0;
  MilliGpu each;  // Of its compute.
  // Of its memory: `memory` if that is set, else `memory_part` if that is, else `each`.
  Bytes memory;
  MilliGpu memory_part;

  // REQUIRES: 0 < size <= kWholeGpu.
  static constexpr GpuDemand share(MilliGpu size) { return {1, size}; }
  static constexpr GpuDemand whole(int count) {
    return {count, count > 0 ? kWholeGpu : MilliGpu()};
  }

  bool is_none() const { return count == 0; }
  bool is_share() const { return count > 0 && each < kWholeGpu; }
  MilliGpu total() const { return each * count; }

  // The MiB that it takes of a GPU of this size.
  std::int32_t mebibytes_of(Bytes gpu_memory) const;

  auto operator<=>(const GpuDemand&) const = default;
};

// GPUs that a pod asks for in one way.
struct GpuPart {
  GpuDemand demand;
  GpuPool pool;

  auto operator<=>(const GpuPart&) const = default;
};

// What few pods ask of their GPUs. An empty list rules nothing out.
struct GpuExtras {
  Bytes min_memory;
  std::vector<std::string> name_fragments;  // In upper case. The product must contain one.
  std::vector<std::string> banned_name_fragments;
  std::vector<std::string> uuids;  // Or their placeholders.
  std::vector<std::string> banned_uuids;
  std::vector<std::string> model_names;  // Sorted, and exact. Only the engine sets them.
  std::vector<GpuPart> more_parts;       // Of containers that ask differently.

  auto operator<=>(const GpuExtras&) const = default;
};

// The room that a pod needs. Without Traits, pods with equal requests are interchangeable.
struct Request {
  MilliCpu cpu;
  Bytes memory;
  GpuDemand gpu;
  std::vector<std::string> models;  // Any of these, as parse_model_list() gives them.
  std::vector<Toleration> tolerations;
  GpuPool pool;  // Of `gpu`. A share of less than a whole GPU may leave it empty.
  Shared<GpuExtras> extras;

  MilliGpu total_gpu() const;

  // Itself, then the same for each further part, in place of `gpu` and `pool`.
  std::vector<Request> by_gpu_part() const;

  // The same, on GPUs with one of these model_name()s only.
  Request only_on(std::vector<std::string> model_names) const;

  auto operator<=>(const Request&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Request& request) {
    return Hash::combine(std::move(hash), request.cpu, request.memory, request.gpu.count,
                         request.gpu.each, request.gpu.memory, request.models, request.tolerations,
                         request.pool);
  }
};

}  // namespace kerf
