#pragma once

#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/cache/scheduler_cache.h"
#include "scheduler/framework/events.h"

namespace kerf {

// Keeps the pods that have ResourceClaims consistent with those claims, their DeviceClasses and the
// published devices, in whatever order the events arrive.
//
// A pod's booking holds the devices of its claims, so they come free when a plan evicts the pod. An
// allocated claim that is in no pod's booking is "unused", and is booked under
// Booking::kUnknownPods.
class ClaimTracker {
 public:
  ClaimTracker(const Ledger& ledger, const ObjectStore& object_store, SchedulerCache& cache)
      : ledger_(&ledger), object_store_(&object_store), cache_(&cache) {}

  // Both overloads remember the pod as its event had it, and then resolve its claims in place.
  void resolve(PodId id, Pod& pod);
  void resolve(PodId id, BoundPod& pod);
  // Returns `pod` with its claims resolved, and remembers nothing.
  Pod resolved(Pod pod) const;

  void note_bind_succeeded(PodId id);
  void note_bind_failed(PodId id) { mark_claims_of(id); }
  void forget(PodId id);

  // Notes that an object was changed or removed. Returns whether it is a ResourceClaim,
  // ResourceClaimTemplate, ResourceSlice or DeviceClass; other kinds are ignored.
  bool note_changed(const ClusterObject& object);
  // Notes that the node's devices have changed. Pass "" when any node was added or removed.
  void note_changed_on(const std::string& node);

  // Returns a PodPending or PodBound event for each pod that the noted changes affect. Applying
  // those events resolves the pods' claims again.
  std::vector<Event> take_stale_pods();
  // Books or releases the unused claims. Call this after applying the events of take_stale_pods().
  void hold_unused_claims();

  // The allocated claims of a waiting pod that could be deallocated: they are in no booking, and
  // they are reserved only for pods whose UIDs are in `pods`.
  std::vector<action::Deallocate> deallocatable_claims(const PodConstraints& pod,
                                                       const std::set<std::string>& pods) const;

 private:
  struct Entry {
    Shared<PodConstraints> constraints;
    // The pod as its event had it. Empty between BindSucceeded and PodBound.
    std::variant<std::monostate, Pod, BoundPod> given;
  };

  void remember(PodId id, Entry entry);
  void count_use(PodId id, const PodConstraints& constraints, bool uses);
  void mark_claims_of(PodId id);
  void mark_users_of(const std::string& claim);
  void note_changed_claim(const std::string& name);
  bool is_carried(const ResourceClaim& claim) const;

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  SchedulerCache* cache_;
  std::map<PodId, Entry> pods_;
  absl::flat_hash_map<std::string, std::set<PodId>> users_;  // The pods that use each claim.
  // The node of each allocated claim, and the reverse. The node is "" for a claim tied to no node.
  absl::flat_hash_map<std::string, std::string> node_of_claim_;
  absl::flat_hash_map<std::string, std::set<std::string>> claims_by_node_;
  std::set<PodId> stale_pods_;
  std::set<std::string> stale_claims_;
  bool all_waiting_are_stale_ = false;
};

}  // namespace kerf
