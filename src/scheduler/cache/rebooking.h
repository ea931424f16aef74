#pragma once

#include <span>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// A view of a Resident.
struct Lodger {
  PodId id;
  const Request* request = nullptr;
  std::span<const std::string> gpu_uuids;
  const Shared<Traits>* traits = nullptr;
  bool starting = false;
  std::int32_t priority = 0;
  Millis since;
  Tenure tenure = Tenure::kRunning;
  const Admission* admission = nullptr;
  bool pending = false;
};

// What is in use on a node, though by no pod that is known there.
struct Strangers {
  const GpuHolders* holders = nullptr;  // The report of its agent, if it has one.
  Shared<Traits> claims;
};

// Replaces the bookings of `node` with those of `lodgers`, whether or not there is room for them.
//
// What the node's agent reports overrules a pod's own record, and counts for pods that
// are not known too. A pod whose GPUs nobody has named, or whose GPUs the node no longer lists, is
// booked last, on a guess. The guess avoids room that is kept for others. While such a pod is
// starting and a report is to come, it is booked on every idle GPU, as it may get any.
// After the pods come what they leave of reservations, and `earmarks`.
void rebook(Ledger& ledger, NodeId node, std::span<const Lodger> lodgers,
            const Strangers& strangers, std::span<const Booking> earmarks);

}  // namespace kerf
