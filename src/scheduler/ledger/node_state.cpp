#include "scheduler/ledger/node_state.h"

#include <algorithm>

#include "model/node.h"

namespace kerf {
namespace {

template <typename T>
void subtract_down_to_zero(T& account, T amount) {
  account -= std::min(account, amount);
}

}  // namespace

GpuSet gpus_of(const Slices& slices) {
  GpuSet gpus;
  for (const Slice& slice : slices) gpus.insert(slice.gpu);
  return gpus;
}

void NodeState::summarise_gpus() {
  idle_gpus = 0;
  free_gpu = largest_free_gpu = MilliGpu();
  for (const GpuState& gpu : gpus) {
    if (gpu.free == kWholeGpu) ++idle_gpus;
    free_gpu += gpu.free;
    largest_free_gpu = std::max(largest_free_gpu, gpu.free);
  }
}

bool NodeState::has_room_for(const Slices& slices) const {
  for (const Slice& slice : slices) {
    if (slice.gpu >= gpus.size()) return false;
    GpuState left = gpus[slice.gpu];
    for (const Slice& other : slices) {
      if (other.gpu != slice.gpu) continue;
      left.free -= other.compute;
      left.free_mebibytes -= other.mebibytes;
      if (left.free < MilliGpu() || left.free_mebibytes < 0) return false;
    }
  }
  return true;
}

bool NodeState::has_room_for(const Booking& booking) const {
  return has_room_for(booking.gpus) && booking.cpu <= free_cpu && booking.memory <= free_memory &&
         free_pod_slots > 0;
}

void NodeState::take(const Booking& booking) {
  subtract_down_to_zero(free_cpu, booking.cpu);
  subtract_down_to_zero(free_memory, booking.memory);
  if (free_pod_slots != Node::kNoPodLimit && booking.pod != Booking::kStrangers) {
    subtract_down_to_zero<std::int64_t>(free_pod_slots, 1);
  }
  if (booking.gpus.empty()) return;
  for (const Slice& slice : booking.gpus) {
    subtract_down_to_zero(gpus[slice.gpu].free, slice.compute);
    subtract_down_to_zero(gpus[slice.gpu].free_mebibytes, slice.mebibytes);
  }
  tenants = tenants | Tenants::only({gpus_of(booking.gpus).size(), booking.gpus.front().compute});
  summarise_gpus();
}

}  // namespace kerf
