#include "scheduler/ledger/overbooking.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "model/limits.h"

namespace kerf {

Overbooking Overbooking::of(const NodeState& empty, std::span<const Booking> bookings,
                            Counted counted) {
  WideInt cpu = -empty.free_cpu.count();
  WideInt memory = -empty.free_memory.count();
  // An unhealthy GPU has nothing free, but one pod on it is not too many.
  auto left = empty.gpus;
  for (GpuState& gpu : left) gpu.free = kWholeGpu;

  Overbooking result;
  for (const Booking& booking : bookings) {
    const bool is_leaving = counted == Counted::kAlsoTerminating &&
                            booking.state == BookingState::kTerminating &&
                            !booking.constraints->scheduling->reservation;
    if (booking.state != BookingState::kRunning && !is_leaving) continue;
    cpu += booking.cpu.count();
    memory += booking.memory.count();
    if (is_leaving) continue;
    for (const GpuAllocation& allocation : booking.gpus) {
      if (result.gpus.contains(allocation.gpu)) continue;
      GpuState& gpu = left[allocation.gpu];
      gpu.subtract(allocation);
      if (gpu.is_overbooked()) result.gpus.insert(allocation.gpu);
    }
  }
  result.cpu = MilliCpu(static_cast<std::int64_t>(std::clamp<WideInt>(cpu, 0, kMaxCpu.count())));
  result.memory =
      Bytes(static_cast<std::int64_t>(std::clamp<WideInt>(memory, 0, kMaxMemory.count())));
  return result;
}

void Overbooking::close(NodeState& state) const {
  if (exceeds_cpu_or_memory()) state.free_pod_slots = 0;
  for (const std::size_t gpu : gpus) {
    state.gpus[gpu].free = MilliGpu();
    state.gpus[gpu].free_mebibytes = 0;
  }
  state.summarise_gpus();
}

std::string describe(const Overbooking& overbooking, const Node& node) {
  std::vector<std::string> excess;
  if (overbooking.cpu > MilliCpu()) {
    excess.push_back(fmt::format("{}m CPU", overbooking.cpu.count()));
  }
  if (overbooking.memory > Bytes()) {
    const Bytes rounded_up = overbooking.memory + kMebibyte - Bytes(1);
    excess.push_back(fmt::format("{} MiB of memory", rounded_up.count() / kMebibyte.count()));
  }
  std::vector<std::string> sentences;
  if (!excess.empty()) {
    sentences.push_back(
        fmt::format("Its pods ask for {} more than it has, so it takes no new pod until some end.",
                    fmt::join(excess, " and ")));
  }
  std::vector<int> indexes;
  for (const std::size_t gpu : overbooking.gpus) indexes.push_back(node.gpus[gpu].index);
  if (!indexes.empty()) {
    sentences.push_back(
        fmt::format("Its pods hold more than all of GPU {}, where no new pod goes until some end.",
                    fmt::join(indexes, ", ")));
  }
  return absl::StrJoin(sentences, " ");
}

}  // namespace kerf
