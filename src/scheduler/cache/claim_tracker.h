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

// Keeps the pods that have ResourceClaims true to those claims, their classes and the published
// devices, in whatever order it hears of them.
//
// A pod's booking holds its claims' devices, so they come free when it is evicted in a plan. An
// allocated claim that no booking carries is held all the same, as a stranger's.
class ClaimTracker {
 public:
  ClaimTracker(const Ledger& ledger, const ObjectStore& object_store, SchedulerCache& cache)
      : ledger_(&ledger), object_store_(&object_store), cache_(&cache) {}

  // Both remember the pod as the driver gave it, and resolve its claims.
  void resolve(PodId id, Pod& pod);
  void resolve(PodId id, BoundPod& pod);
  // As it would be for a pod that arrived now.
  Pod resolved(Pod pod) const;

  void note_bind_succeeded(PodId id);
  void note_bind_failed(PodId id) { mark_claims_of(id); }
  void forget(PodId id);

  // Returns whether it is a fact of devices or claims.
  bool note_changed(const ClusterObject& object);
  // The node's devices have changed. With "", a node has come or gone.
  void note_changed_on(const std::string& node);

  // The events that bring the pods up to date for which any of that matters.
  std::vector<Event> take_stale_pods();
  // To be called once those are applied.
  void hold_unused_claims();

  // Those of a waiting pod that tie it to devices on which no pod is, and are only for `pods`.
  std::vector<action::Deallocate> claims_in_the_way(const PodConstraints& pod,
                                                    const std::set<std::string>& pods) const;

 private:
  struct Entry {
    Shared<PodConstraints> constraints;
    // Neither, once its bind has succeeded and until it is told of as bound.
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
  absl::flat_hash_map<std::string, std::set<PodId>> users_;  // By claim.
  // Of the allocated claims. The node is "" for one that is tied to none.
  absl::flat_hash_map<std::string, std::string> node_of_claim_;
  absl::flat_hash_map<std::string, std::set<std::string>> claims_by_node_;
  std::set<PodId> stale_pods_;
  std::set<std::string> stale_claims_;
  bool all_waiting_are_stale_ = false;
};

}  // namespace kerf
