#pragma once

#include <string>
#include <variant>

#include "model/cluster_object.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/refusal.h"
#include "model/workload_mix.h"
#include "scheduler/framework/eviction_cause.h"
#include "scheduler/ledger/node_state.h"

namespace kerf {

// The input of Engine::step(): what a driver (the live scheduler or the simulator) has observed.
// Any event may be repeated, and may name a pod or node that the engine does not know.
namespace event {

struct NodeChanged {
  Node node;
};

struct NodeRemoved {
  std::string name;
};

// An unbound pod was added or updated.
struct PodPending {
  PodId id;
  Pod pod;
};

// A pod is bound to a node, by any scheduler. This overrules whatever the engine assumed.
struct PodBound {
  PodId id;
  BoundPod bound_pod;
};

// A bound pod is about to be deleted, although it is not marked as terminating yet.
struct PodTerminating {
  PodId id;
};

// A bound gang member has failed or is being deleted, so it will end without having succeeded.
struct PodLost {
  PodId id;
};

// A pod has finished or was deleted.
struct PodRemoved {
  PodId id;
};

struct ObjectChanged {
  ClusterObject object;
};

// Only the kind and the name of `object` are read.
struct ObjectRemoved {
  ClusterObject object;
};

// Replaces the workload that this engine has learned with the one that an earlier engine published.
struct MixRestored {
  LearnedWorkload learned;
};

// Replaces the queues' recent use, which FairOrder weighs, with what an earlier engine published.
struct UseRestored {
  RecentUse use;
};

// Replaces what the queues have used of their budgets with what an earlier engine published.
struct BudgetsRestored {
  BudgetUse use;
};

// The driver has given up on an action::Evict, so the pod keeps running.
struct EvictionFailed {
  PodId id;
};

struct BindSucceeded {
  PodId id;
};

// The bind certainly did not happen. While the outcome is in doubt, the driver must send no event.
struct BindFailed {
  PodId id;
};

}  // namespace event

using Event =
    std::variant<event::NodeChanged, event::NodeRemoved, event::PodPending, event::PodBound,
                 event::PodRemoved, event::ObjectChanged, event::ObjectRemoved, event::MixRestored,
                 event::BindSucceeded, event::BindFailed, event::PodTerminating, event::UseRestored,
                 event::EvictionFailed, event::PodLost, event::BudgetsRestored>;

// The output of Engine::step(): what the driver has to do.
namespace action {

// Bind this pod, which the engine has already assumed. `node` and `gpus` refer to the ledger, and
// are valid until the next step.
struct Bind {
  PodId pod;
  NodeId node;
  GpuAllocations gpus;
  // The driver binds these volumes to their claims before it binds the pod.
  std::vector<VolumeChoice> volumes;
  Shared<BindingRecord> binding_record;
  // The driver writes each claim's allocation, and reserves the claim for the pod, before the bind.
  std::vector<ResourceClaimUse> claims;

  bool operator==(const Bind&) const = default;
};

// Report that the pod is unschedulable. Emitted after its first failed attempt, and again whenever
// a later attempt fails for a different reason.
struct Wait {
  PodId pod;
  Refusal why;

  bool operator==(const Wait&) const = default;
};

// Evict this pod. It stays booked on its node until PodRemoved.
struct Evict {
  using Cause = EvictionCause;

  PodId pod;
  Cause cause = Cause::kPriority;
  std::string for_whom;   // See EvictionCause.
  std::string preemptor;  // The pod or gang that needs the room, if `for_whom` is a queue.

  bool operator==(const Evict&) const = default;
};

// Tell the pod that this eviction may come from the time `at` on. It replaces any earlier warning.
// Without a time, the earlier warning is withdrawn.
struct Warn {
  Evict eviction;
  std::optional<Millis> at;

  bool operator==(const Warn&) const = default;
};

// A reservation has ended, and the engine ignores every further event about it except PodRemoved.
// Unless it has expired, it stays booked until then, since a later engine might not be able to tell
// that it ended.
struct Release {
  enum class Cause : std::uint8_t { kUsedUp, kExpired, kReclaimed };

  PodId pod;
  Cause cause = Cause::kUsedUp;

  bool operator==(const Release&) const = default;
};

// Deallocate this ResourceClaim: its devices are where its only pod cannot run, and the pod needs
// others. Emitted again after each failed attempt of that pod.
struct Deallocate {
  std::string claim;
  std::vector<std::string> users;  // The UIDs of the pods that the claim is reserved for.

  bool operator==(const Deallocate&) const = default;
};

}  // namespace action

using Action = std::variant<action::Bind, action::Wait, action::Evict, action::Release,
                            action::Deallocate, action::Warn>;

}  // namespace kerf
