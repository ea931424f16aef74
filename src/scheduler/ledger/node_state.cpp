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

GpuSet gpus_of(const GpuAllocations& allocations) {
  GpuSet gpus;
  for (const GpuAllocation& allocation : allocations) gpus.insert(allocation.gpu);
  return gpus;
}

GpuAllocation allocation_on(const Node& node, std::size_t gpu, const GpuDemand& demand,
                            std::string_view id) {
  const MigProfiles& profiles = *node.gpus[gpu].mig_profiles;
  const std::optional<PlacementId> placement = PlacementId::parse(id);
  const MigSlices slices = placement ? slices_of(profiles, *placement) : 0;
  if (slices == 0) return allocation_on(node, gpu, demand);
  GpuAllocation allocation = allocation_on(node, gpu, GpuDemand::share(part_of_gpu(slices)));
  allocation.slices = slices;
  allocation.profile =
      static_cast<std::uint8_t>(find_profile(profiles, placement->profile) - profiles.data());
  return allocation;
}

std::string device_id_of(const Node& node, const GpuAllocation& allocation) {
  const Gpu& gpu = node.gpus[allocation.gpu];
  if (!allocation.is_on_demand() || allocation.profile >= gpu.mig_profiles->size()) return gpu.uuid;
  const MigProfile& profile = (*gpu.mig_profiles)[allocation.profile];
  const auto placement =
      std::ranges::find(profile.placements, allocation.slices, &MigPlacement::slices);
  return placement != profile.placements.end()
             ? PlacementId{gpu.uuid, profile.name, placement->start}.text()
             : gpu.uuid;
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

bool NodeState::has_room_for(const GpuAllocations& allocations) const {
  for (const GpuAllocation& allocation : allocations) {
    if (allocation.gpu >= gpus.size()) return false;
    GpuState left = gpus[allocation.gpu];
    for (const GpuAllocation& other : allocations) {
      if (other.gpu != allocation.gpu) continue;
      left.subtract(other);
      if (left.is_overbooked()) return false;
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
  if (free_pod_slots != Node::kNoPodLimit && booking.pod != Booking::kUnknownPods) {
    subtract_down_to_zero<std::int64_t>(free_pod_slots, 1);
  }
  if (booking.gpus.empty()) return;
  for (const GpuAllocation& allocation : booking.gpus) {
    subtract_down_to_zero(gpus[allocation.gpu].free, allocation.compute);
    subtract_down_to_zero(gpus[allocation.gpu].free_mebibytes, allocation.mebibytes);
    gpus[allocation.gpu].instances.add(allocation.slices);
  }
  pod_sizes =
      pod_sizes | PodSizes::only({gpus_of(booking.gpus).size(), booking.gpus.front().compute});
  summarise_gpus();
}

}  // namespace kerf
