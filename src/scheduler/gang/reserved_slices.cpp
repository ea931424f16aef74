#include "scheduler/gang/reserved_slices.h"

#include <algorithm>

namespace kerf {
namespace {

bool are_nested(MigSlices a, MigSlices b) { return (a & b) == a || (a & b) == b; }

// `slices` is empty for a whole GPU or a plain share.
bool leaves_intact(const GpuAllocation& reserved, MilliGpu compute, MigSlices slices) {
  return compute == kWholeGpu ||
         ((slices != 0) == reserved.is_on_demand() && are_nested(slices, reserved.slices));
}

}  // namespace

void move_onto_reserved_slices(const Ledger& ledger, const Booking& reservation,
                               Decision& decision) {
  if (decision.gpus.size() != 1 || decision.claimed != 0 || !decision.gpus.front().is_on_demand()) {
    return;
  }
  GpuAllocation& own = decision.gpus.front();
  const auto reserved = std::ranges::find(reservation.gpus, own.gpu, &GpuAllocation::gpu);
  if (reserved == reservation.gpus.end() || are_nested(own.slices, reserved->slices)) return;
  const MigSlices used = ledger.state(decision.node).gpus[own.gpu].instances.used();
  const MigProfiles& profiles = *ledger.node(decision.node).gpus[own.gpu].mig_profiles;
  for (const MigPlacement& one : profiles[own.profile].placements) {
    if ((one.slices & used) == 0 && are_nested(one.slices, reserved->slices)) {
      own.slices = one.slices;
    }
  }
}

bool leaves_mig_room(const GpuAllocations& reserved, const GpuAllocations& taken) {
  for (const GpuAllocation& kept : reserved) {
    for (const GpuAllocation& one : taken) {
      if (one.gpu == kept.gpu && !leaves_intact(kept, one.compute, one.slices)) return false;
    }
  }
  return true;
}

bool could_leave_mig_room(const GpuAllocations& reserved, const NodeState& node, const Shape& pod) {
  const auto has_a_way = [&](const GpuAllocation& kept) {
    const MigProfile* profile = pod.profile_on(node.gpus[kept.gpu].model);
    if (profile == nullptr) return leaves_intact(kept, pod.gpu.each, 0);
    return std::ranges::any_of(profile->placements, [&](const MigPlacement& placement) {
      return leaves_intact(kept, profile->part(), placement.slices);
    });
  };
  return reserved.empty() || std::ranges::any_of(reserved, has_a_way);
}

}  // namespace kerf
