#pragma once

#include <string>

#include "controlplane/scheduler/pod_requests.h"

namespace kerf {

// The writes to a Reservation's status. Each applies only to the version that it was built from.

// Binds the reservation: records its node and GPUs, and sets its phase to Available.
HttpRequest reservation_placed_request(const PodObject& reservation, const std::string& node,
                                       const GpuGrants& grants, const Fence& fence, Millis now);
// Sets the phase to Pending, and says why.
HttpRequest reservation_waits_request(const PodObject& reservation, const Explanation& why,
                                      Millis now);
// Sets the phase to Used, Expired or Reclaimed.
HttpRequest reservation_ended_request(const ObjectRef& reservation, action::Release::Cause cause,
                                      Millis now);

}  // namespace kerf
