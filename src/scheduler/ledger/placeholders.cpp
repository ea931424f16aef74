#include "scheduler/ledger/placeholders.h"

#include <algorithm>
#include <cstdint>

namespace kerf {

bool has_one_sided_constraints(const PodConstraints& constraints) {
  return !constraints.affinity->pod_affinity.empty() ||
         std::ranges::any_of(constraints.affinity->spread, &SpreadConstraint::required);
}

bool is_owner(const Pod& pod, const PodConstraints& reservation) {
  const PodConstraints& constraints = *pod.constraints;
  const auto matches = [&](const ReservationOwner& owner) {
    return (owner.pod.empty() || owner.pod == pod.name) &&
           (!owner.controller || owner.controller == constraints.scheduling->controller) &&
           (!owner.labels || owner.labels->matches(constraints.labels));
  };
  const ReservationSpec& spec = *reservation.scheduling->reservation;
  return !spec.unschedulable && !constraints.scheduling->reservation &&
         constraints.name_space == reservation.name_space &&
         std::ranges::any_of(spec.owners, matches);
}

bool is_migration_reservation(const PodConstraints& constraints) {
  return constraints.scheduling->reservation &&
         !constraints.scheduling->reservation->moving_from.empty();
}

bool is_reusable(const PodConstraints& reservation) {
  return !reservation.scheduling->reservation->once;
}

bool has_taken(const PodConstraints& pod, const BindingRecord& binding_record,
               const PodConstraints& reservation) {
  return !binding_record.reservation.empty() && binding_record.reservation == reservation.uid &&
         pod.name_space == reservation.name_space && !pod.scheduling->reservation;
}

Booking remainder_after(Booking reservation, const Booking& taker) {
  reservation.cpu -= std::min(reservation.cpu, taker.cpu);
  reservation.memory -= std::min(reservation.memory, taker.memory);
  for (GpuAllocation taken : taker.gpus) {
    for (GpuAllocation& allocation : reservation.gpus) {
      if (allocation.gpu != taken.gpu) continue;
      const MilliGpu compute = std::min(allocation.compute, taken.compute);
      const std::int32_t mebibytes = std::min(allocation.mebibytes, taken.mebibytes);
      for (GpuAllocation* one : {&allocation, &taken}) {
        one->compute -= compute;
        one->mebibytes -= mebibytes;
      }
      // What is left of an instance is as many of its slices as its size now allows.
      allocation.slices &= static_cast<MigSlices>(~taken.slices);
      while (part_of_gpu(allocation.slices) > allocation.compute) {
        allocation.slices &= static_cast<MigSlices>(allocation.slices - 1);
      }
    }
  }
  const auto gone = std::ranges::remove_if(reservation.gpus, [](const GpuAllocation& allocation) {
    return allocation.compute == MilliGpu() && allocation.mebibytes == 0;
  });
  reservation.gpus.erase(gone.begin(), gone.end());

  PodConstraints constraints = *reservation.constraints;
  for (ResourceUse& held : constraints.resources) {
    for (const ResourceUse& taken : taker.constraints->resources) {
      if (taken.name == held.name) held.amount -= std::min(held.amount, taken.amount);
    }
  }
  reservation.constraints = Shared(std::move(constraints));
  return reservation;
}

}  // namespace kerf
