#include "scheduler/ledger/placeholders.h"

#include <algorithm>
#include <cstdint>

namespace kerf {

bool can_be_thwarted(const Traits& traits) {
  return !traits.affinity->near.empty() ||
         std::ranges::any_of(traits.affinity->spread, &SpreadRule::required);
}

bool is_owner(const Pod& pod, const Traits& reservation) {
  const Traits& traits = *pod.traits;
  const auto matches = [&](const Owner& owner) {
    return (owner.pod.empty() || owner.pod == pod.name) &&
           (!owner.controller || owner.controller == traits.tenancy->controller) &&
           (!owner.labels || owner.labels->matches(traits.labels));
  };
  const ReservationTerms& terms = *reservation.tenancy->reservation;
  return !terms.unschedulable && !traits.tenancy->reservation &&
         traits.name_space == reservation.name_space && std::ranges::any_of(terms.owners, matches);
}

bool is_of_a_move(const Traits& traits) {
  return traits.tenancy->reservation && !traits.tenancy->reservation->moving_from.empty();
}

bool is_reusable(const Traits& reservation) { return !reservation.tenancy->reservation->once; }

bool has_taken(const Traits& pod, const Admission& admission, const Traits& reservation) {
  return !admission.reservation.empty() && admission.reservation == reservation.uid &&
         pod.name_space == reservation.name_space && !pod.tenancy->reservation;
}

Booking left_beside(Booking reservation, const Booking& taker) {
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

}  // namespace kerf
