#pragma once

#include <bitset>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "fakes/cuda/card.h"
#include "limiter/abi/cuda_api.h"

// The fake libcuda.so.1, on which the limiter is tested; see docs/reference/emulation.md. It
// accounts for memory and time, but runs no code. CUDA's opaque handles point to the structs below.
namespace kerf::cuda {

KERF_CUDA_FUNCTIONS(KERF_CUDA_EXPORT)
extern "C" {
#pragma GCC visibility push(default)
Status cuStreamBeginCapture_v2(Stream stream, int mode);
Status cuStreamEndCapture(Stream stream, Graph* graph);
// Returns how many allocations have failed because the first GPU itself was out of memory.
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
  std::uint64_t bytes = 0;  // The GPU memory that the context takes while it is retained.
};

struct OpaqueEvent {
  Device device = 0;
  std::size_t mark = 0;
};

struct OpaqueGraphNode {
  int type = 0;
  AllocationNode allocation{};
  fake_cuda::Nanos work = 0;
};

struct OpaqueGraph {
  std::deque<OpaqueGraphNode> nodes;
};

struct OpaqueGraphExec {
  OpaqueGraph graph;
};

}  // namespace kerf::cuda

namespace kerf::fake_cuda {

// One process's view of an emulated GPU.
struct Gpu {
  cuda::Uuid uuid{};
  std::unique_ptr<Card> card;
  cuda::OpaqueContext context;  // The primary context. No other context can be created.
  cuda::OpaquePool pool;        // The default pool.
  cuda::OpaquePool for_graphs;
  std::bitset<Card::kMaxMarks> marks;  // Which marks are in use by events.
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
  cuda::Graph graph = nullptr;  // Null if no capture is in progress.
  bool is_invalidated = false;  // Whether a call has invalidated the capture.
};

// The fake driver's state in one process. Access it through locked().
struct Process {
  std::recursive_mutex mutex;
  std::deque<Gpu> gpus;
  std::map<std::uint64_t, Allocation> allocations;  // By address or handle.
  std::map<cuda::Address, cuda::Block> mappings;
  std::vector<cuda::Pool> pools;
  Capture capture;

  // Returns the process's state. The child of a fork starts with a fresh one.
  static Process& get();

  bool has(cuda::Device device) const {
    return device >= 0 && static_cast<std::size_t>(device) < gpus.size();
  }
  Gpu& gpu(cuda::Device device) { return gpus.at(static_cast<std::size_t>(device)); }
  bool is_capturing(cuda::Stream stream) const {
    return capture.graph != nullptr && capture.stream == stream;
  }

  // Freed addresses are reused, as with a real driver.
  std::uint64_t unused_address() const;
  cuda::Status allocate(const Allocation& allocation, std::uint64_t* address);
  cuda::Status release(std::uint64_t address);
  // Allocates `bytes` from a pool, which reserves more GPU memory if it must.
  bool grow(cuda::OpaquePool& pool, std::uint64_t bytes);
  // Shrinks a pool's reservation to `keep` bytes, or to what is in use if that is more.
  void trim(cuda::OpaquePool& pool, std::uint64_t keep);
};

struct Thread {
  cuda::Context context = nullptr;
  int capture_mode = 0;
};

Thread& this_thread();

// Locks the process's state and returns body(process). If `body` also takes a device, it gets the
// current context's, and the call fails if there is no current context.
template <typename Body>
cuda::Status locked(Body body) {
  Process& process = Process::get();
  const std::lock_guard lock(process.mutex);
  if constexpr (std::is_invocable_v<Body, Process&>) {
    return body(process);
  } else {
    const cuda::Context context = this_thread().context;
    return context != nullptr ? body(process, context->device) : cuda::Status::kInvalidContext;
  }
}

// Stores `value` in an output parameter. Fails if `out` is null.
template <typename Out, typename Value>
cuda::Status set_output(Out* out, Value value) {
  if (out == nullptr) return cuda::Status::kInvalidValue;
  *out = static_cast<Out>(value);
  return cuda::Status::kSuccess;
}

}  // namespace kerf::fake_cuda
