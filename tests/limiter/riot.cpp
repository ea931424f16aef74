// A stress test that allocates, frees, launches and forks at random in three threads until it is
// killed. It links to CUDA directly, and prints "overdrawn" if the GPU itself has ever run out of
// memory.

#include <array>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include "limiter/abi/cuda_api.h"

namespace kerf::cuda {

KERF_CUDA_FUNCTIONS(KERF_CUDA_EXPORT)
extern "C" std::uint64_t kerf_emulated_refusals();

namespace {

using Undo = std::function<Status()>;

void say(std::string_view word) {
  if (write(STDOUT_FILENO, word.data(), word.size()) < 0) std::abort();
}

void enter_context() {
  Context context = nullptr;
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
}

Status take_by_graph(Size bytes, Undo& undo) {
  Graph graph = nullptr;
  GraphExec exec = nullptr;
  AllocationNode node{.pool = {kPinned, 0, {kOnDevice, 0}}, .bytes = bytes};
  cuGraphCreate(&graph, 0);
  cuGraphAddMemAllocNode(nullptr, graph, nullptr, 0, &node);
  cuGraphAddMemFreeNode(nullptr, graph, nullptr, 0, node.address);
  const Status status = cuGraphInstantiateWithFlags(&exec, graph, 0);
  undo = [exec] { return cuGraphExecDestroy(exec); };
  return status == Status::kSuccess ? cuGraphLaunch(exec, nullptr) : status;
}

Status take(std::uint64_t way, Size bytes, Undo& undo) {
  if (way == 0) return take_by_graph(bytes, undo);
  const BlockProperties block{kPinned, 0, {kOnDevice, 0}};
  const FlatArrayShape shape{bytes / 4, 1, 0x20, 1};
  Address address = 0;
  Array array = nullptr;
  const std::array<Undo, 4> takers = {[&] { return cuMemAlloc_v2(&address, bytes); },
                                      [&] { return cuMemAllocAsync(&address, bytes, nullptr); },
                                      [&] { return cuMemCreate(&address, bytes, &block, 0); },
                                      [&] { return cuArrayCreate_v2(&array, &shape); }};
  const Status status = takers[way - 1]();
  const std::array<Undo, 4> undoers = {
      [=] { return cuMemFree_v2(address); }, [=] { return cuMemFreeAsync(address, nullptr); },
      [=] { return cuMemRelease(address); }, [=] { return cuArrayDestroy(array); }};
  undo = undoers[way - 1];
  return status;
}

void fork_and_leak() {
  const pid_t child = fork();
  if (child != 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  enter_context();
  Address address = 0;
  cuMemAlloc_v2(&address, 16 << 20);
  _exit(0);
}

[[noreturn]] void riot(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Undo> held;
  std::uint64_t nanos = 1000;
  void* argument = &nanos;
  enter_context();
  for (;; std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000))) {
    if (Undo undo; held.size() < 3 && random() % 2 == 0) {
      const Status status = take(random() % 5, (1 + (random() % 16)) << 21, undo);
      if (status == Status::kSuccess) held.push_back(undo);
      if (kerf_emulated_refusals() > 0) say("overdrawn\n");
      say(status == Status::kSuccess       ? "given\n"
          : status == Status::kOutOfMemory ? "refused\n"
                                           : "error\n");
    } else if (!held.empty()) {
      if (held.front()() != Status::kSuccess) say("error\n");
      held.erase(held.begin());
    }
    cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr);
    if (random() % 16 == 0) cuCtxSynchronize();
    if (random() % 256 == 0) fork_and_leak();
  }
}

}  // namespace
}  // namespace kerf::cuda

int main(int /*argc*/, char** argv) {
  const std::uint64_t seed = 3 * std::strtoull(argv[1], nullptr, 10);
  kerf::cuda::cuInit(0);
  const std::jthread second(kerf::cuda::riot, seed + 1);
  const std::jthread third(kerf::cuda::riot, seed + 2);
  kerf::cuda::riot(seed);
}
