#include "scheduler/scoring/decision.h"

#include <cstdint>
#include <utility>

namespace kerf {

Booking booking_for(PodId id, const Pod& pod, const Decision& decision) {
  Booking booking{id, pod.request.cpu, pod.request.memory, decision.gpus, pod.constraints};
  booking.priority = pod.priority;
  booking.claimed = static_cast<std::uint16_t>(decision.claimed);
  if (pod.constraints->scheduling->reservation) booking.state = BookingState::kReserved;
  if (decision.volumes.empty() && decision.allocations.empty()) return booking;
  PodConstraints constraints = *pod.constraints;
  constraints.volume_choices = decision.volumes;
  for (std::size_t i = 0; i < decision.allocations.size(); ++i) {
    constraints.resource_claims[i].allocation = decision.allocations[i];
  }
  booking.constraints = Shared(std::move(constraints));
  return booking;
}

}  // namespace kerf
