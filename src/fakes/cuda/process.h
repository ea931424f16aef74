#pragma once

#include <bitset>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "fakes/cuda/card.h"
#include "limiter/abi/cuda_api.h"

// The stand-in libcuda.so.1, which docs/reference/emulation.md describes. Its handles point to
// these.
namespace kerf::cuda {

KERF_CUDA_FUNCTIONS(KERF_CUDA_EXPORT)
extern "C" {
#pragma GCC visibility push(default)
Status cuStreamBeginCapture_v2(Stream stream, int mode);
Status cuStreamEndCapture(Stream stream, Graph* graph);
// How often the first GPU itself has run out of memory.
std::uint64_t kerf_emulated_refusals();
#pragma GCC visibility pop
}

struct OpaquePool {
  Device device = 0;
  std::uint64_t used = 0;
  std::uint64_t reserved = 0;
  std::uint64_t threshold = 0;
};

struct OpaqueContext {
  Device device = 0;
  int references = 0;
  std::uint64_t bytes = 0;  // What it takes of the GPU's memory while it is retained.
};

struct OpaqueEvent {
  Device device = 0;
  std::size_t mark = 0;
};

struct OpaqueGraphNode {
  int type = 0;
  AllocationNode allocation{};
  simcuda::Nanos work = 0;
};

struct OpaqueGraph {
  std::deque<OpaqueGraphNode> nodes;
};

struct OpaqueGraphExec {
  OpaqueGraph graph;
};

}  // namespace kerf::cuda

namespace kerf::simcuda {

struct Gpu {
  cuda::Uuid uuid{};
  std::unique_ptr<Card> card;
  cuda::OpaqueContext context;  // The primary one, and the only one.
  cuda::OpaquePool pool;
  cuda::OpaquePool for_graphs;
  std::bitset<Card::kMostMarks> marks;
};

struct Allocation {
  cuda::Device device = 0;
  std::uint64_t bytes = 0;
  cuda::Pool pool = nullptr;
  int references = 1;
  bool ends_with_context = false;
};

struct Capture {
  cuda::Stream stream = nullptr;
  cuda::Graph graph = nullptr;  // Null if none is under way.
  bool is_spoilt = false;
};

struct Process {
  std::recursive_mutex mutex;
  std::deque<Gpu> gpus;
  std::map<std::uint64_t, Allocation> allocations;  // By address or handle.
  std::map<cuda::Address, cuda::Block> mappings;
  std::vector<cuda::Pool> pools;
  Capture capture;

  // The child of a fork starts afresh.
  static Process& get();

  bool has(cuda::Device device) const {
    return device >= 0 && static_cast<std::size_t>(device) < gpus.size();
  }
  Gpu& gpu(cuda::Device device) { return gpus.at(static_cast<std::size_t>(device)); }
  bool is_capturing(cuda::Stream stream) const {
    return capture.graph != nullptr && capture.stream == stream;
  }

  // Freed ones are used again, as a driver's are.
  std::uint64_t unused_address() const;
  cuda::Status allocate(const Allocation& allocation, std::uint64_t* address);
  cuda::Status release(std::uint64_t address);
  bool grow(cuda::OpaquePool& pool, std::uint64_t bytes);
  void trim(cuda::OpaquePool& pool, std::uint64_t keep);
};

struct Thread {
  cuda::Context context = nullptr;
  int capture_mode = 0;
};

Thread& this_thread();

// Runs answer(process), or answer(process, device) for the current context's device.
template <typename Answer>
cuda::Status locked(Answer answer) {
  Process& process = Process::get();
  const std::lock_guard lock(process.mutex);
  if constexpr (std::is_invocable_v<Answer, Process&>) {
    return answer(process);
  } else {
    const cuda::Context context = this_thread().context;
    return context != nullptr ? answer(process, context->device) : cuda::Status::kInvalidContext;
  }
}

template <typename Out, typename Value>
cuda::Status give(Out* out, Value value) {
  if (out == nullptr) return cuda::Status::kInvalidValue;
  *out = static_cast<Out>(value);
  return cuda::Status::kSuccess;
}

}  // namespace kerf::simcuda
