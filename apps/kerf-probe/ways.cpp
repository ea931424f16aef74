// The `fill` step, which tries every way in which CUDA can allocate memory.

#include <cstdio>
#include <functional>
#include <vector>

#include "kerf-probe/gpu.h"

namespace kerf::probe {
namespace {

using namespace cuda;

constexpr Size kPiece = 64 * kMebibyte;
constexpr unsigned kFloats = 0x20;
constexpr PoolProperties kOnTheGpu{kPinned, 0, {kOnDevice, 0}};

// The handle of one allocation, of any kind.
union Piece {
  Address address;
  Array array;
  GraphExec graph;
};

struct Way {
  const char* name;
  std::function<Status(Piece&)> take;
  std::function<Status(Piece)> free;
};

Status take_in_a_graph(const Gpu& gpu, Piece& piece) {
  Graph graph = nullptr;
  GraphNode first = nullptr;
  GraphNode second = nullptr;
  AllocationNode allocation{.pool = kOnTheGpu, .bytes = kPiece};
  Status status = gpu.cuGraphCreate(&graph, 0);
  if (status == Status::kSuccess) {
    status = gpu.cuGraphAddMemAllocNode(&first, graph, nullptr, 0, &allocation);
  }
  if (status == Status::kSuccess) {
    status = gpu.cuGraphAddMemFreeNode(&second, graph, &first, 1, allocation.address);
  }
  if (status == Status::kSuccess) status = gpu.cuGraphInstantiateWithFlags(&piece.graph, graph, 0);
  return status == Status::kSuccess ? gpu.cuGraphLaunch(piece.graph, nullptr) : status;
}

std::vector<Way> ways_of(const Gpu& gpu, Pool pool) {
  static constexpr FlatArrayShape kFlat{4096, 4096, kFloats, 1};
  static constexpr ArrayShape kDeep{256, 256, 256, kFloats, 1, 0};
  static constexpr BlockProperties kBlock{kPinned, 0, {kOnDevice, 0}};
  const auto free = [&](Piece it) { return gpu.cuMemFree_v2(it.address); };
  const auto free_later = [&](Piece it) { return gpu.cuMemFreeAsync(it.address, nullptr); };
  const auto destroy = [&](Piece it) { return gpu.cuArrayDestroy(it.array); };
  const auto pitched = [&](Piece& it) {
    Size pitch = 0;
    return gpu.cuMemAllocPitch_v2(&it.address, &pitch, 16384, 4096, 4);
  };
  return {
      {"plain", [&](Piece& it) { return gpu.cuMemAlloc_v2(&it.address, kPiece); }, free},
      {"pitched", pitched, free},
      {"managed", [&](Piece& it) { return gpu.cuMemAllocManaged(&it.address, kPiece, 1); }, free},
      {"array", [&](Piece& it) { return gpu.cuArrayCreate_v2(&it.array, &kFlat); }, destroy},
      {"array3d", [&](Piece& it) { return gpu.cuArray3DCreate_v2(&it.array, &kDeep); }, destroy},
      {"mipmap", [&](Piece& it) { return gpu.cuMipmappedArrayCreate(&it.array, &kDeep, 1); },
       [&](Piece it) { return gpu.cuMipmappedArrayDestroy(it.array); }},
      {"async", [&](Piece& it) { return gpu.cuMemAllocAsync(&it.address, kPiece, nullptr); },
       free_later},
      {"pool",
       [&, pool](Piece& it) {
         return gpu.cuMemAllocFromPoolAsync_ptsz(&it.address, kPiece, pool, nullptr);
       },
       [&](Piece it) { return gpu.cuMemFreeAsync_ptsz(it.address, nullptr); }},
      {"virtual", [&](Piece& it) { return gpu.cuMemCreate(&it.address, kPiece, &kBlock, 0); },
       [&](Piece it) { return gpu.cuMemRelease(it.address); }},
      {"graph", [&](Piece& it) { return take_in_a_graph(gpu, it); },
       [&](Piece it) { return gpu.cuGraphExecDestroy(it.graph); }},
  };
}

}  // namespace

void fill_in_every_way(const Gpu& gpu, std::uint64_t most_mib) {
  // The pool keeps freed memory, as the pools of ML frameworks do.
  Pool pool = nullptr;
  std::uint64_t keep = UINT64_MAX;
  if (gpu.cuMemPoolCreate(&pool, &kOnTheGpu) == Status::kSuccess) {
    gpu.cuMemPoolSetAttribute(pool, kPoolReleaseThreshold, &keep);
  }
  for (const Way& way : ways_of(gpu, pool)) {
    std::vector<Piece> pieces;
    Status status = Status::kSuccess;
    while (status == Status::kSuccess && pieces.size() * kPiece < most_mib * kMebibyte) {
      Piece piece{};
      status = way.take(piece);
      if (status == Status::kSuccess) pieces.push_back(piece);
    }
    std::printf("%s %zu %d\n", way.name, pieces.size() * kPiece / kMebibyte,
                static_cast<int>(status));
    for (const Piece piece : pieces) Gpu::insist(way.free(piece), way.name);
    Gpu::insist(gpu.cuCtxSynchronize(), "cuCtxSynchronize");
  }
}

}  // namespace kerf::probe
