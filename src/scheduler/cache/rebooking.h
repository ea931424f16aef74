#pragma once

#include <span>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// A view of a Resident.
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

// What is in use on a node, though by no pod that is known there.
struct UnknownPods {
  const GpuHolders* holders = nullptr;  // The report of its agent, if it has one.
  Shared<PodConstraints> claims;
};

// Replaces the bookings of `node` with those of `pods_to_book`, whether or not there is room for
// them.
//
// What the node's agent reports overrules a pod's own record, and counts for pods that
// are not known too. A pod whose GPUs nobody has named, or whose GPUs the node no longer lists, is
// booked last, on a guess. The guess avoids room that is kept for others. While such a pod is
// starting and a report is to come, it is booked on every idle GPU, as it may get any.
// After the pods come what they leave of reservations, and `nominations`.
void rebook(Ledger& ledger, NodeId node, std::span<const PodToBook> pods_to_book,
            const UnknownPods& unknown_pods, std::span<const Booking> nominations);

}  // namespace kerf
