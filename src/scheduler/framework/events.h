#pragma once

#include <string>
#include <variant>

#include "model/cluster_object.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/refusal.h"
#include "model/workload_mix.h"
#include "scheduler/ledger/node_state.h"

namespace kerf {

// What a driver tells the engine. Any event may be repeated, and may name a pod or node that the
// engine does not know.
namespace event {

struct NodeChanged {
  Node node;
};

struct NodeRemoved {
  std::string name;
};

// A pod wants a node, or has changed while waiting for one.
struct PodPending {
  PodId id;
  Pod pod;
};

// A pod has a node, whoever chose it. This overrules whatever the engine assumed.
struct PodBound {
  PodId id;
  BoundPod bound_pod;
};

// A pod will soon be removed, though its traits do not say so.
struct PodLeaving {
  PodId id;
};

// A pod has finished or was deleted.
struct PodRemoved {
  PodId id;
};

struct ObjectChanged {
  ClusterObject object;
};

// Only the kind and the name count.
struct ObjectRemoved {
  ClusterObject object;
};

// What an earlier engine had learnt, in place of what this one has so far.
struct MixRestored {
  LearnedWorkload learned;
};

struct UseRestored {
  RecentUse use;
};

// The driver has given up on an Evict.
struct EvictionFailed {
  PodId id;
};

struct BindSucceeded {
  PodId id;
};

// The bind certainly did not happen. While that is in doubt, the driver must say nothing.
struct BindFailed {
  PodId id;
};

}  // namespace event

using Event =
    std::variant<event::NodeChanged, event::NodeRemoved, event::PodPending, event::PodBound,
                 event::PodRemoved, event::ObjectChanged, event::ObjectRemoved, event::MixRestored,
                 event::BindSucceeded, event::BindFailed, event::PodLeaving, event::UseRestored,
                 event::EvictionFailed>;

// What the engine asks of its driver.
namespace action {

// The room is already booked. `node` and `gpus` refer to the ledger as it is until the next step.
struct Bind {
  PodId pod;
  NodeId node;
  GpuAllocations gpus;
  std::vector<VolumeChoice> volumes;  // To be bound to their claims before the pod is.
  Shared<BindingRecord> binding_record;
  // Likewise, each is to have its allocation and be reserved for the pod.
  std::vector<ResourceClaimUse> claims;

  bool operator==(const Bind&) const = default;
};

// Given when a pod starts to wait, and again when a later turn ends otherwise.
struct Wait {
  PodId pod;
  Refusal why;

  bool operator==(const Wait&) const = default;
};

// The pod holds its room until it is removed.
struct Evict {
  enum class Cause : std::uint8_t { kPriority, kReclaim, kRollback };

  PodId pod;
  Cause cause = Cause::kPriority;
  std::string for_whom;  // The pod or queue that needs its room, or its own gang.

  bool operator==(const Evict&) const = default;
};

// A reservation has ended, and nothing but its removal is heeded any more. One that is reclaimed
// holds its room until then, since a later engine could not tell that it has ended.
struct Release {
  enum class Cause : std::uint8_t { kUsedUp, kExpired, kReclaimed };

  PodId pod;
  Cause cause = Cause::kUsedUp;

  bool operator==(const Release&) const = default;
};

// A claim has devices where its only pod cannot run. It is to give them up, so that the pod can get
// others. This is said again in each of the pod's turns.
struct Deallocate {
  std::string claim;
  std::vector<std::string> users;  // The UIDs of the pods that it is reserved for.

  bool operator==(const Deallocate&) const = default;
};

}  // namespace action

using Action =
    std::variant<action::Bind, action::Wait, action::Evict, action::Release, action::Deallocate>;

}  // namespace kerf
