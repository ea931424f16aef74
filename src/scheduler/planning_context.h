#pragma once

#include <string>
#include <utility>
#include <vector>

#include "scheduler/cache/claim_tracker.h"
#include "scheduler/framework/options.h"
#include "scheduler/gang/gang_admission.h"
#include "scheduler/queue/nominator.h"
#include "scheduler/scoring/scoring_epochs.h"

namespace kerf {

// What defragmentation and the operator's commands may see of an Engine.
//
// A planner reads the engine's state through it and tries placements in a Transaction on ledger(),
// which it must not commit. It cannot add, remove, requeue or nominate a pod.
class PlanningContext {
 public:
  struct Dependencies : PlacementContext {
    const EngineOptions* options;
    const Millis* now;
    const SchedulerCache* cache;
    const ClaimTracker* claim_tracker;
    const GangTracker* gangs;
    const GangAdmission* gang_admission;
    const SchedulingQueue* queue;
    const Nominator* nominator;
    ScoringEpochs* epochs;
  };

  explicit PlanningContext(Dependencies deps) : deps_(deps) {}

  const EngineOptions& options() const { return *deps_.options; }
  Millis now() const { return *deps_.now; }
  const ObjectStore& object_store() const { return *deps_.object_store; }
  const Quota& quota() const { return *deps_.quota; }
  const Topology& topology() const { return deps_.topology(); }
  const GangTracker& gangs() const { return *deps_.gangs; }
  const Nominator& nominator() const { return *deps_.nominator; }

  // The ledger and the placer are mutable so that a planner can try placements.
  Ledger& ledger() const { return *deps_.ledger; }
  Placer& placer() const { return *deps_.placer; }
  const PlacementContext& placement() const { return deps_; }
  // Makes the placer score nodes as the next scheduling cycle would.
  void refresh_scores() const { deps_.epochs->advance(); }

  // Whether the pod is bound or assumed. The three accessors below REQUIRE: is_bound(id).
  bool is_bound(PodId id) const { return deps_.cache->contains(id); }
  const std::string& node_of(PodId id) const { return deps_.cache->node_of(id); }
  const Request& request_of(PodId id) const { return deps_.cache->request_of(id); }
  const BindingRecord& binding_record_of(PodId id) const {
    return deps_.cache->binding_record_of(id);
  }

  // Null unless the pod is in the scheduling queue.
  const Pod* find_waiting(PodId id) const { return deps_.queue->find(id); }
  // The pods in the scheduling queue that are not assumed, in no particular order.
  std::vector<SchedulingQueue::WaitingPod> waiting_pods() const {
    return deps_.queue->waiting_pods();
  }
  // The pods that are scheduled together with this one. REQUIRES: find_waiting(id) is not null.
  SchedulingUnit unit_of(PodId id) const { return deps_.gang_admission->unit_of(id); }
  // The nominations of the unit's pods, and the room that its gangs hold.
  std::vector<Nominator::Handle> nominations_of(const SchedulingUnit& unit) const {
    return deps_.nominator->of(unit.pods, unit.rooms);
  }
  // The pod as the engine would see it if it arrived now, with its ResourceClaims looked up.
  Pod with_claims_resolved(Pod pod) const { return deps_.claim_tracker->resolved(std::move(pod)); }

 private:
  Dependencies deps_;
};

}  // namespace kerf
