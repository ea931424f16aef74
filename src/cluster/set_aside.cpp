#include "cluster/set_aside.h"

#include <algorithm>
#include <cstdint>

namespace kerf {

bool is_of_a_move(const Traits& traits) {
  return traits.tenancy->reservation && !traits.tenancy->reservation->moving_from.empty();
}

bool has_taken(const Traits& pod, const Admission& admission, const Traits& reservation) {
  return !admission.reservation.empty() && admission.reservation == reservation.uid &&
         pod.name_space == reservation.name_space && !pod.tenancy->reservation;
}

std::optional<Booking> left_beside(Booking reservation, const Booking& taker) {
  if (reservation.traits->tenancy->reservation->once) return std::nullopt;
  reservation.cpu -= std::min(reservation.cpu, taker.cpu);
  reservation.memory -= std::min(reservation.memory, taker.memory);
  for (Slice taken : taker.gpus) {
    for (Slice& slice : reservation.gpus) {
      if (slice.gpu != taken.gpu) continue;
      const MilliGpu compute = std::min(slice.compute, taken.compute);
      const std::int32_t mebibytes = std::min(slice.mebibytes, taken.mebibytes);
      for (Slice* one : {&slice, &taken}) {
        one->compute -= compute;
        one->mebibytes -= mebibytes;
      }
    }
  }
  const auto gone = std::ranges::remove_if(reservation.gpus, [](const Slice& slice) {
    return slice.compute == MilliGpu() && slice.mebibytes == 0;
  });
  reservation.gpus.erase(gone.begin(), gone.end());

  Traits traits = *reservation.traits;
  for (ResourceUse& held : traits.resources) {
    for (const ResourceUse& taken : taker.traits->resources) {
      if (taken.name == held.name) held.amount -= std::min(held.amount, taken.amount);
    }
  }
  reservation.traits = Shared(std::move(traits));
  return reservation;
}

Booking placeholder_for(Booking pod, Tenure tenure) {
  pod.tenure = tenure;
  pod.traits = Shared(Traits{.name_space = pod.traits->name_space,
                             .resources = pod.traits->resources,
                             .ports = pod.traits->ports,
                             .tenancy = pod.traits->tenancy,
                             .device_claims = pod.traits->device_claims});
  return pod;
}

}  // namespace kerf
