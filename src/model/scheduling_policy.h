#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/shared.h"
#include "base/units.h"
#include "model/gang_spec.h"
#include "model/labels.h"
#include "model/load.h"

namespace kerf {

// The controller that owns a pod.
struct ControllerRef {
  std::string kind;
  std::string name;

  bool operator==(const ControllerRef&) const = default;
};

// Identifies an object of the same namespace that owns pods, such as a Job.
struct OwnerRef {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;  // Empty if it is not known.

  auto operator<=>(const OwnerRef&) const = default;
};

// Selects the pods that may take a reservation. A pod must match every field that is set.
struct ReservationOwner {
  std::string pod;
  std::optional<ControllerRef> controller;
  std::optional<LabelSelector> labels;

  bool operator==(const ReservationOwner&) const = default;
};

// Room that is held for pods that do not exist yet. A pod that matches any of `owners` may take it.
struct ReservationSpec {
  std::vector<ReservationOwner> owners;
  std::optional<Millis> expires;
  bool once = true;  // Whether the first pod that takes the reservation uses it up.
  bool unschedulable = false;
  // The source node, if the reservation is the destination of a migration.
  std::string moving_from;
  // If set, the reservation is placed only from this time on. Until then its room is held like that
  // of a backfill reservation.
  std::optional<Millis> begins;

  bool operator==(const ReservationSpec&) const = default;
};

// Whether a pod can be expected to end and free its room.
enum class Lifespan : std::uint8_t {
  kEnds,
  kService,     // The pod runs indefinitely, so backfill does not wait for it.
  kPartOfNode,  // The pod would also come back if evicted, as a DaemonSet's does.
};

// For whom a pod may be preempted, from the weakest protection to the strongest.
enum class Preemptibility : std::uint8_t {
  kPreemptible,
  kOnlyByReclaim,  // Not for a higher priority, but for another queue's guarantee.
  kNeverInAQueue,  // Like kNever for a pod in a queue, and otherwise like kOnlyByReclaim.
  kNever,          // Such pods have to fit in their queue's guarantee.
};

struct RoleTopology {
  TopologyRules rules;
  int first_rank = 0;  // The rank at which the role's first segment begins.

  bool operator==(const RoleTopology&) const = default;
};

// The terms on which a pod shares the cluster: its queue, gang, run time, preemption and tier.
struct SchedulingPolicy {
  std::string queue;               // Empty means the queue of the pod's namespace.
  bool queue_is_optional = false;  // If `queue` cannot be found, the namespace's queue is used.
  // "namespace/name", or "namespace/kind/name" and so on for a gang that follows from an owner. It
  // is empty for a pod in no gang.
  std::string gang;
  std::string role;
  Shared<GangSpec> gang_spec;      // Set if the pod states its gang's spec itself.
  std::optional<Millis> run_time;  // The longest time that the pod declares it will run.
  ControllerRef controller;
  Lifespan lifespan = Lifespan::kEnds;
  bool may_preempt = true;
  bool other_scheduler = false;  // The pod belongs to another scheduler.
  // Set if this is not a pod but a reservation, which is scheduled like a pod.
  std::optional<ReservationSpec> reservation;
  // Whether defragmentation may move the pod. Absent if the pod does not say and would lose work or
  // data by a move.
  std::optional<bool> movable;
  Tier tier = Tier::kProduction;
  // What the pod requests of its tier. This is also among its counted resources.
  Load tier_request;
  Millis protected_until;  // The pod forbids a move before this time.
  Preemptibility preemptibility = Preemptibility::kPreemptible;
  // What a person submitted: the outermost owner that Kerf knows. Empty for a lone pod.
  OwnerRef workload;
  // The rules for the members of its gang that have its role.
  Shared<RoleTopology> role_topology;
  // Whether the engine has filled in `run_time` from the pod's queue, as the pod declares none.
  bool has_queues_run_time = false;
  std::optional<Millis> checkpointed_at;  // When the pod says that it last saved its work.
  Millis notice;                          // How long before an eviction it wants to be warned.
  std::optional<Millis> evict_at;         // The time of the eviction that it has been warned of.

  // Whether this is a pod that Kerf has scheduled or will, and that does not belong to its node.
  bool is_kerfs_workload() const {
    return !reservation && !other_scheduler && lifespan != Lifespan::kPartOfNode;
  }
  bool operator==(const SchedulingPolicy&) const = default;
};

// Marks the members of a gang that are bound together, so that a later engine can tell whether all
// of them were bound. See GangTracker.
struct GangStart {
  std::string id;
  int size = 0;
  // The UIDs of a few other members. If one of them still waits, the start is incomplete.
  std::vector<std::string> next;
  // The pod is rolled back with the start, but is not one of the `size` members that complete it.
  bool is_spare = false;

  bool operator==(const GangStart&) const = default;
};

// What the engine decided for a pod besides its node and GPUs. It is stored with the binding.
struct BindingRecord {
  std::string reservation;  // The UID of the reservation that the pod took.
  std::optional<GangStart> start;
  std::string moved_from;  // The source node, if that reservation was a migration's.

  bool operator==(const BindingRecord&) const = default;
};

}  // namespace kerf
