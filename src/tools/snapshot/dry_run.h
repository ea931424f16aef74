#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/engine.h"
#include "scheduler/planning_context.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Runs the real engine on a snapshot, and simulates the cluster around it. The operator's commands
// and the dashboard get all their answers from a DryRun.
//
// In the simulated cluster every bind succeeds, a controller replaces its evicted pod, and kubelets
// admit pods without delay.
class DryRun {
 public:
  enum class State : std::uint8_t { kRunning, kWaiting, kGone };

  struct PodStatus {
    State state = State::kRunning;
    std::optional<Refusal> why;  // Why it waits. Absent before its first scheduling attempt.
    std::string evicted_for;     // Why it is evicted. Empty unless it is.
    // The pod that its controller created after the eviction.
    std::optional<PodId> replacement;
  };

  // Loads the snapshot into a new engine, but runs no scheduling cycle. The snapshot's running pods
  // get the first ids, in order, and its waiting pods the next. `snapshot` must outlive this
  // object.
  explicit DryRun(const Snapshot& snapshot) : DryRun(snapshot, snapshot.settings) {}
  DryRun(const Snapshot& snapshot, EngineOptions settings);

  // Schedules until nothing more changes. Victims and terminating pods exit, and controllers
  // replace the victims.
  void run_until_stable();

  // Changes to the simulated cluster. The engine sees them when it next runs scheduling cycles.
  void post_event(Event event);
  PodId submit(Pod pod, std::optional<Millis> created = {});  // `created` defaults to now.
  void remove(PodId id);
  void evict(PodId id, std::string why);
  // Resets the engine's learned workload to the snapshot's, if the snapshot has one.
  void restore_learned_workload();

  // Runs the scheduling cycles that are due, without advancing the clock. Victims are chosen, but
  // keep running. The first call brings the engine to the state of a scheduler that has been
  // running until the snapshot's time.
  void run_cycles();
  // Lets the engine see the changes, so that a planner can try placements, but runs no cycle.
  void apply_changes();

  Millis now() const { return now_; }
  // Moves the clock forward, and runs nothing.
  void advance_to(Millis time) { now_ = std::max(now_, time); }
  bool has_victims() const { return !terminating_.empty(); }
  // Lets the victims exit. Their controllers replace them.
  void end_victims();
  // The pods that have been bound since the last call.
  std::vector<PodId> take_bound() { return std::exchange(bound_, {}); }

  std::size_t pod_count() const { return statuses_.size(); }
  const PodStatus& status_of(PodId id) const { return statuses_[id.index()]; }
  // Returns the pod as it would be if it were created again.
  Pod pod_of(PodId id) const;
  const Request& request_of(PodId id) const;
  // The GPUs that the pod holds or requests. A MIG instance that is created on demand counts as its
  // part of a GPU.
  MilliGpu gpu_amount_of(PodId id) const;
  const PodConstraints& constraints_of(PodId id) const;
  std::string name_of(PodId id) const;  // "namespace/name".
  bool is_a_reservation(PodId id) const {
    return constraints_of(id).scheduling->reservation.has_value();
  }
  std::optional<PodId> find_by_uid(const std::string& uid) const;
  // Returns where the pod is booked, or nothing unless it is bound to a node that exists.
  std::optional<BookingRef> location_of(PodId id) const;

  const Snapshot& snapshot() const { return *snapshot_; }
  Engine& engine() { return engine_; }
  const PlanningContext& planning() const { return *planning_; }
  const Ledger& ledger() const { return engine_.ledger(); }

 private:
  const BoundPod* bound_pod_of(PodId id) const;
  const Pod& pending_pod_of(PodId id) const;
  void apply_action(const Action& action);
  // Removes `users` from a ResourceClaim, and deallocates the claim if no user is left, as
  // Kubernetes does.
  void release_claim(const std::string& name, const std::vector<std::string>& users);

  const Snapshot* snapshot_;
  Engine engine_;
  const PlanningContext* planning_;
  Millis now_;
  std::vector<Event> events_;        // Events that the engine has not seen yet.
  std::vector<PodStatus> statuses_;  // By PodId.
  std::deque<Pod> submitted_;
  std::vector<PodId> terminating_;  // Victims that have not exited yet.
  Millis notices_end_at_;           // When the last victim that has been warned is evicted.
  std::vector<PodId> bound_;
  // The latest state of each released claim, which the engine may not have seen yet.
  std::map<std::string, ResourceClaim> released_claims_;
};

// Returns the id that a pod has in a DryRun of `snapshot`. If a pod and a reservation share the
// name, it returns the pod.
std::optional<PodId> find_pod_in(const Snapshot& snapshot, const std::string& name_space,
                                 const std::string& name);
// Returns a pod of the snapshot as it would be if it were created again: with no node, no
// nomination and new ResourceClaims. `id` is its id in a DryRun.
Pod as_recreated(const Snapshot& snapshot, PodId id);
Pod as_recreated(const BoundPod& pod);

// Returns the snapshot with the chosen running pods pending again, in the order in which they
// started. Pods that belong to their node, such as a DaemonSet's, stay bound.
Snapshot with_pods_unbound(Snapshot snapshot,
                           const std::function<bool(const BoundPod&)>& is_chosen);

// Formats `gpus` by their indexes on the node, such as "0|1".
std::string indexes_of(const Node& node, GpuSet gpus);

}  // namespace kerf
