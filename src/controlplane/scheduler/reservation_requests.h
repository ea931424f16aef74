#pragma once

#include <string>

#include "controlplane/scheduler/pod_requests.h"

namespace kerf {

// The writes to a Reservation's status. Each applies only to the version that it was decided on.

HttpRequest reservation_placed_request(const PodObject& reservation, const std::string& node,
                                       const GpuGrants& grants, const Fence& fence, Millis now);
HttpRequest reservation_waits_request(const PodObject& reservation, const Explanation& why,
                                      Millis now);
HttpRequest reservation_ended_request(const ObjectRef& reservation, action::Release::Cause cause,
                                      Millis now);

}  // namespace kerf
