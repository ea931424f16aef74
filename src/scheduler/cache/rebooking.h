#pragma once

#include <span>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// The parts of a bound or assumed pod that rebook() reads. See BoundPod for the fields.
struct PodToBook {
  PodId id;
  const Request* request = nullptr;
  std::span<const std::string> gpu_uuids;
  const Shared<PodConstraints>* constraints = nullptr;
  bool starting = false;
  std::int32_t priority = 0;
  Millis since;
  BookingState state = BookingState::kRunning;
  const BindingRecord* binding_record = nullptr;
  bool pending = false;
};

// GPUs and devices that are in use on a node by no pod that the engine knows there.
struct UnknownPods {
  // The report of the node's agent, or null if it has no agent.
  const GpuHolders* holders = nullptr;
  // Holds the allocated ResourceClaims of the node that no pod's booking carries.
  Shared<PodConstraints> claims;
};

// Replaces the bookings of `node` with those of `pods_to_book`, whether or not they fit. After the
// pods it books what they leave of reservations, and then `nominations`.
//
// The agent's report of which GPUs a pod holds overrules the pod's own record, and also covers pods
// that the engine does not know. A pod whose GPUs nobody has named, or whose GPUs the node no
// longer lists, is booked last, on GPUs that are guessed. The guess avoids room that is reserved or
// nominated for other pods. While such a pod is starting and the agent has yet to report it, it is
// booked on every idle GPU, since the kubelet may give it any of them.
void rebook(Ledger& ledger, NodeId node, std::span<const PodToBook> pods_to_book,
            const UnknownPods& unknown_pods, std::span<const Booking> nominations);

// What `demand` takes of each of these devices that the node has.
GpuAllocations allocations_named(const Node& node, std::span<const std::string> ids,
                                 const GpuDemand& demand);

}  // namespace kerf
