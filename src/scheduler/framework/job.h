#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "scheduler/quota/quota.h"
#include "scheduler/scoring/placer.h"

namespace kerf {

// The state that a placement or a victim search works on. A function that takes a PlacementContext
// may try bookings in a Transaction, but leaves the ledger as it found it.
struct PlacementContext {
  Ledger* ledger;
  const ObjectStore* object_store;
  Placer* placer;
  const Quota* quota;
};

// Identifies a Booking in the ledger.
struct BookingRef {
  NodeId node;
  PodId pod;

  auto operator<=>(const BookingRef&) const = default;
};

// One waiting pod of a Job.
struct JobMember {
  PodId id;
  const Pod* pod = nullptr;
  QueueId queue = QueueTree::kUnqueued;
  // The reservations that the pod may take, the preferred one first.
  std::vector<BookingRef> reservations;
  // Whether the gang needs this pod to reach the minimum for its role.
  bool fills_role = false;
};

// The pods that are placed together or not at all: a single pod, or the members that a gang or a
// group of gangs needs in order to start.
struct Job {
  absl::InlinedVector<JobMember, 1> required;  // The largest request comes first.
  // Gang members beyond the minimum. One of them may replace a required member that does not fit.
  std::vector<JobMember> extra_members;

  std::string gang;  // The name of the gang or group. Empty for a pod that is scheduled alone.
  TopologyRules topology;
  // A gang member that is already placed. It fixes the topology domain and GPU model for the rest.
  std::optional<BookingRef> anchor;

  const JobMember& first() const { return required.front(); }
  // The lowest priority among the required members.
  std::int32_t priority() const;
  // The longest run time among the required members. Absent if one of them declares none.
  std::optional<Millis> run_time() const;
  bool has_one_queue() const;
  // Whether a required member may take a reservation.
  bool has_reservations() const;
  // Whether all members are_alike(), the extra ones included.
  bool has_one_kind() const;

  // The quota that the job uses at the least, wherever it goes. With `gpu_type`, every member that
  // accepts that type of GPU is charged for running on it.
  Amounts cost(const PlacementContext& context, const CostModel::GpuType* gpu_type = nullptr) const;
};

// The node and devices that were found for one member of a job, and the reservation that it takes.
struct Assignment {
  const JobMember* member = nullptr;
  Decision decision;
  std::optional<PodId> reservation;
};

using Assignments = absl::InlinedVector<Assignment, 1>;

// Whether two pods have the same request and affinity, so that a search may treat them as one kind.
inline bool are_alike(const Pod& a, const Pod& b) {
  return a.request == b.request && a.constraints->affinity == b.constraints->affinity;
}

// Both restrict their argument to GPUs of these models. An empty list restricts nothing.
Request restricted_to_models(Request request, const std::vector<std::string>& model_names);
Pod restricted_to_models(Pod pod, const std::vector<std::string>& model_names);

}  // namespace kerf
