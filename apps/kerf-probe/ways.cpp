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
  std::function<Status(Piece&)> allocate;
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
  const auto free = [&](Piece piece) { return gpu.cuMemFree_v2(piece.address); };
  const auto free_later = [&](Piece piece) { return gpu.cuMemFreeAsync(piece.address, nullptr); };
  const auto destroy = [&](Piece piece) { return gpu.cuArrayDestroy(piece.array); };
  const auto pitched = [&](Piece& piece) {
    Size pitch = 0;
    return gpu.cuMemAllocPitch_v2(&piece.address, &pitch, 16384, 4096, 4);
  };
  return {
      {"plain", [&](Piece& piece) { return gpu.cuMemAlloc_v2(&piece.address, kPiece); }, free},
      {"pitched", pitched, free},
      {"managed", [&](Piece& piece) { return gpu.cuMemAllocManaged(&piece.address, kPiece, 1); },
       free},
      {"array", [&](Piece& piece) { return gpu.cuArrayCreate_v2(&piece.array, &kFlat); }, destroy},
      {"array3d", [&](Piece& piece) { return gpu.cuArray3DCreate_v2(&piece.array, &kDeep); },
       destroy},
      {"mipmap", [&](Piece& piece) { return gpu.cuMipmappedArrayCreate(&piece.array, &kDeep, 1); },
       [&](Piece piece) { return gpu.cuMipmappedArrayDestroy(piece.array); }},
      {"async", [&](Piece& piece) { return gpu.cuMemAllocAsync(&piece.address, kPiece, nullptr); },
       free_later},
      {"pool",
       [&, pool](Piece& piece) {
         return gpu.cuMemAllocFromPoolAsync_ptsz(&piece.address, kPiece, pool, nullptr);
       },
       [&](Piece piece) { return gpu.cuMemFreeAsync_ptsz(piece.address, nullptr); }},
      {"virtual", [&](Piece& piece) { return gpu.cuMemCreate(&piece.address, kPiece, &kBlock, 0); },
       [&](Piece piece) { return gpu.cuMemRelease(piece.address); }},
      {"graph", [&](Piece& piece) { return take_in_a_graph(gpu, piece); },
       [&](Piece piece) { return gpu.cuGraphExecDestroy(piece.graph); }},
  };
}

}  // namespace

void fill_in_every_way(const Gpu& gpu, std::uint64_t max_mib) {
  // The pool keeps freed memory, as the pools of ML frameworks do.
  Pool pool = nullptr;
  std::uint64_t keep = UINT64_MAX;
  if (gpu.cuMemPoolCreate(&pool, &kOnTheGpu) == Status::kSuccess) {
    gpu.cuMemPoolSetAttribute(pool, kPoolReleaseThreshold, &keep);
  }
  for (const Way& way : ways_of(gpu, pool)) {
    std::vector<Piece> pieces;
    Status status = Status::kSuccess;
    while (status == Status::kSuccess && pieces.size() * kPiece < max_mib * kMebibyte) {
      Piece piece{};
      status = way.allocate(piece);
      if (status == Status::kSuccess) pieces.push_back(piece);
    }
    std::printf("%s %zu %d\n", way.name, pieces.size() * kPiece / kMebibyte,
                static_cast<int>(status));
    for (const Piece piece : pieces) Gpu::check(way.free(piece), way.name);
    Gpu::check(gpu.cuCtxSynchronize(), "cuCtxSynchronize");
  }
}

}  // namespace kerf::probe
