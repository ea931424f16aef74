#include "scheduler/scoring/decision.h"

#include <cstdint>
#include <utility>

namespace kerf {

Booking booking_for(PodId id, const Pod& pod, const Decision& decision) {
  Booking booking{id, pod.request.cpu, pod.request.memory, decision.gpus, pod.traits};
  booking.priority = pod.priority;
  booking.claimed = static_cast<std::uint16_t>(decision.claimed);
  if (pod.traits->tenancy->reservation) booking.tenure = Tenure::kReserved;
  if (decision.volumes.empty() && decision.allocations.empty()) return booking;
  Traits traits = *pod.traits;
  traits.volume_choices = decision.volumes;
  for (std::size_t i = 0; i < decision.allocations.size(); ++i) {
    traits.device_claims[i].allocation = decision.allocations[i];
  }
  booking.traits = Shared(std::move(traits));
  return booking;
}

}  // namespace kerf
