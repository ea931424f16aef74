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

// A request for the same amount of each of `count` different GPUs, which may be zero. Less than a
// whole GPU is called a share.
struct GpuDemand {
  int count = 0;
  MilliGpu each;  // The part of each GPU's compute.
  // The memory taken of each GPU is `memory` if that is set, else the fraction `memory_part` if
  // that is set, else the fraction `each`.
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

  // The MiB that this demand takes of a GPU with `gpu_memory`.
  std::int32_t mebibytes_of(Bytes gpu_memory) const;

  auto operator<=>(const GpuDemand&) const = default;
};

// GPUs that a pod requests in one way. A pod has several parts if its containers request
// differently.
struct GpuPart {
  GpuDemand demand;
  GpuPool pool;

  auto operator<=>(const GpuPart&) const = default;
};

// What keeps a pod's shares apart from their neighbours.
enum class Isolation : std::uint8_t {
  kNone,        // The node's enforcement mode, if any.
  kMig,         // Each share gets the smallest MIG instance that holds it.
  kMigByQueue,  // The same, because the pod's queue requires it. Only the engine sets this.
};

// GPU requirements that few pods have, kept apart so that a Request stays small. An empty list
// rules nothing out.
struct GpuExtras {
  Bytes min_memory;
  // In upper case. The product name must contain one of them.
  std::vector<std::string> name_fragments;
  std::vector<std::string> banned_name_fragments;
  std::vector<std::string> uuids;  // UUIDs, or their placeholder_uuid()s.
  std::vector<std::string> banned_uuids;
  std::vector<std::string> model_names;  // Exact model_name()s, sorted. Only the engine sets them.
  std::vector<GpuPart> more_parts;       // The GPU parts after the first.
  Isolation isolation = Isolation::kNone;
  bool names_vendor = false;  // The vendor of the shares was given, and is not just the default.

  auto operator<=>(const GpuExtras&) const = default;
};

// The resources that a pod needs on a node. Apart from their PodConstraints, pods with equal
// requests are interchangeable, so the scheduler caches its scores by Request.
struct Request {
  MilliCpu cpu;
  Bytes memory;
  GpuDemand gpu;
  // The accepted GPU models, from parse_model_list(). Empty means any.
  std::vector<std::string> models;
  std::vector<Toleration> tolerations;
  // The pool that `gpu` is requested from. For a share that is not a claim's, only the pool's
  // vendor matters.
  GpuPool pool;
  Shared<GpuExtras> extras;

  // This counts a MIG instance that is requested by its profile as a whole GPU.
  MilliGpu total_gpu() const;
  bool has_share() const;
  bool is_isolated() const { return extras->isolation != Isolation::kNone; }

  // One Request for each GPU part: this one, and then a copy with each further part as its `gpu`
  // and `pool`.
  std::vector<Request> by_gpu_part() const;

  // The least request that accepts the same GPUs as the first GPU part of this one.
  Request kind_of_gpu() const;

  // Returns this request with a whole GPU in place of each share. Claims stay as they are.
  Request in_whole_gpus() const;

  // Returns this request restricted to GPUs with one of these model_name()s.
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
