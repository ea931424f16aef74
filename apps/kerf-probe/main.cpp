// kerf-probe is a small CUDA program that allocates memory and launches kernels on command.
// `kerf-agent check` runs it to test the limits of a share, and users can run it in a pod.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include "kerf-probe/gpu.h"

namespace kerf::probe {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kUsage = R"(Usage: kerf-probe STEP...

Runs each step in order on the first GPU, and prints the results.

Steps:
  info                  Print the GPU's UUID, its free and total MiB, and NVML's total MiB
  take MIB              Allocate MIB and keep it. Print CUDA's status: 0, or 2 for out of memory
  fill MIB              For each way of allocating, allocate up to MIB and free it again.
                        Print the MiB obtained and CUDA's status
  work MILLIS LOOPS     Run kernels of LOOPS loops for MILLIS. Print the loops per microsecond
  overlap MILLIS LOOPS  Like work, but in four streams at once
  pause MILLIS LOOPS    Like work, but wait for each kernel, and then for 200 microseconds more
  launch COUNT          Launch COUNT empty kernels. Print the nanoseconds per launch
  sleep MILLIS          Wait, keeping any memory that was taken

Examples:
  kerf-probe info fill 10000   Find out how much memory this container can allocate
  kerf-probe work 5000 100000  Measure the GPU's speed for five seconds
)";

void print_info(const Gpu& gpu) {
  cuda::Size free = 0;
  cuda::Size total = 0;
  Gpu::check(gpu.cuMemGetInfo_v2(&free, &total), "cuMemGetInfo");
  std::printf("info %s %zu %zu %zu\n", gpu.uuid().c_str(), free / kMebibyte, total / kMebibyte,
              gpu.total_by_nvml() / kMebibyte);
}

// `step` is "work", "overlap" or "pause".
void work(const Gpu& gpu, const std::string& step, std::chrono::milliseconds time,
          std::uint64_t loops) {
  const bool pauses = step == "pause";
  const std::uint64_t loops_between_waits = pauses ? loops : 20'000'000;
  std::vector<cuda::Stream> streams(step == "overlap" ? 4 : 1);
  if (streams.size() > 1) {
    for (cuda::Stream& stream : streams) {
      Gpu::check(gpu.cuStreamCreate(&stream, cuda::kNonBlockingStream), "cuStreamCreate");
    }
  }
  const cuda::Function kernel = gpu.load_kernel();
  void* argument = &loops;
  const Clock::time_point start = Clock::now();
  std::uint64_t done = 0;
  while (Clock::now() < start + time) {
    for (const std::uint64_t goal = done + loops_between_waits; done < goal; done += loops) {
      const cuda::Stream stream = streams[done / loops % streams.size()];
      Gpu::check(gpu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr),
                 "cuLaunchKernel");
    }
    Gpu::check(gpu.cuCtxSynchronize(), "cuCtxSynchronize");
    if (pauses) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  const std::chrono::duration<double, std::micro> taken = Clock::now() - start;
  std::printf("%s %.3f\n", step.c_str(), static_cast<double>(done) / taken.count());
}

void launch(const Gpu& gpu, std::uint64_t count) {
  const cuda::Function kernel = gpu.load_kernel();
  std::uint64_t loops = 0;
  void* argument = &loops;
  const Clock::time_point start = Clock::now();
  for (std::uint64_t i = 0; i < count; ++i) {
    Gpu::check(gpu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr),
               "cuLaunchKernel");
  }
  const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
  std::printf("launch %.1f\n", taken.count() / static_cast<double>(count));
}

// Runs the steps in `words`, and returns whether they are valid. If `gpu` is null, only validates
// them.
bool do_steps(char** words, const Gpu* gpu) {
  while (*words != nullptr) {
    const std::string_view step = *words++;
    bool is_valid = true;
    const auto number = [&] {
      char* end = nullptr;
      const std::uint64_t value = *words != nullptr ? std::strtoull(*words++, &end, 10) : 0;
      is_valid &= value > 0 && value < 1'000'000'000 && *end == '\0';
      return value;
    };
    const std::uint64_t first = step != "info" ? number() : 0;
    const bool is_work = step == "work" || step == "overlap" || step == "pause";
    const std::uint64_t second = is_work ? number() : 0;
    constexpr std::array kOtherSteps = {"info", "take", "fill", "launch", "sleep"};
    if (!is_valid || (!is_work && std::ranges::count(kOtherSteps, step) == 0)) return false;
    if (gpu == nullptr) continue;
    cuda::Address address = 0;
    if (step == "info") print_info(*gpu);
    if (step == "take") {
      std::printf("take %d\n", static_cast<int>(gpu->cuMemAlloc_v2(&address, first * kMebibyte)));
    }
    if (step == "fill") fill_in_every_way(*gpu, first);
    if (is_work) work(*gpu, std::string(step), std::chrono::milliseconds(first), second);
    if (step == "launch") launch(*gpu, first);
    if (step == "sleep") std::this_thread::sleep_for(std::chrono::milliseconds(first));
    std::fflush(stdout);
  }
  return true;
}

}  // namespace
}  // namespace kerf::probe

int main(int argc, char** argv) {
  using namespace kerf::probe;
  if (argc < 2 || !do_steps(argv + 1, nullptr)) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  const Gpu gpu;
  do_steps(argv + 1, &gpu);
}
