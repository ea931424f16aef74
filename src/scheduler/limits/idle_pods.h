#pragma once

#include <map>
#include <set>
#include <string>

#include "scheduler/gang/gang_tracker.h"
#include "scheduler/preemption/eviction_notices.h"
#include "scheduler/preemption/victim_eligibility.h"

namespace kerf {

// Applies the queues' IdlePolicy to what the agents measure. A pod whose GPUs have been idle for
// long enough gets a notice. If a measurement from after the end of that notice still shows it as
// idle, it is evicted, or marked as the first victim.
//
// All of that is taken back as soon as the pod uses its GPUs, or its node's measurement is missing
// or stale. A gang is idle only if all its members with GPUs are.
class IdlePods {
 public:
  struct Dependencies : PlacementContext {
    const Millis* now;
    const SchedulerCache* cache;
    const GangTracker* gangs;
    EvictionNotices* notices;
    VictimEligibility* eligibility;
  };

  explicit IdlePods(Dependencies deps) : deps_(deps) {}

  // Call this when the node's NodeLoad has changed or gone.
  void note_measurement(const std::string& node);
  // REQUIRES: the quota is current.
  void on_queues_changed();
  // REQUIRES: the pod is still in the cache.
  void forget(PodId id);

  // Acts on the new measurements, and returns whether a pod has become a first victim. REQUIRES:
  // the quota is current, and the gangs are synced.
  bool update();
  bool is_in_use() const { return is_in_use_; }

 private:
  // Finds the node's idle pods, and adds each pod that is or was one to `changed`.
  void read_node(const std::string& name, std::set<PodId>& changed);
  // `measured_at` is absent if the pod does not count as idle. Returns whether it has become a
  // first victim.
  bool apply(PodId id, std::optional<Millis> measured_at) const;
  std::optional<Millis> idle_as_of(const GangTracker::Gang& gang) const;

  Dependencies deps_;
  bool is_in_use_ = false;
  std::set<std::string> changed_nodes_;
  // By node, the pods that have been idle for long enough, with the time of the measurement.
  std::map<std::string, std::map<PodId, Millis>> idle_;
};

}  // namespace kerf
