#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/engine.h"
#include "scheduler/planning_context.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// An engine on a snapshot, with a stand-in for the cluster around it: every bind succeeds, and a
// controller replaces its evicted pod. No kubelet is waited for.
class DryRun {
 public:
  enum class State : std::uint8_t { kRunning, kWaiting, kGone };

  struct PodStatus {
    State state = State::kRunning;
    std::optional<Refusal> why;  // Absent before its first turn.
    std::string evicted_for;     // Set once it is to leave.
    std::optional<PodId> replacement;
  };

  // Nobody has had a turn yet. `snapshot` must outlive this. Its running pods get the first ids,
  // and its waiting ones the next.
  explicit DryRun(const Snapshot& snapshot) : DryRun(snapshot, snapshot.settings) {}
  DryRun(const Snapshot& snapshot, EngineOptions settings);

  // Brings the engine to where a scheduler that has been running would be. Victims are only marked.
  void catch_up();
  // Goes on until nothing more happens, with victims ending.
  void run_until_stable();

  // These take effect with the next turns.
  void post_event(Event event);
  PodId submit(Pod pod, std::optional<Millis> created = {});  // By default, now.
  void remove(PodId id);
  void evict(PodId id, std::string why);
  // Makes the engine forget what it has learnt in this trial.
  void restore_learned_workload();

  // Gives the turns that are due now.
  void run_cycles();

  std::size_t pod_count() const { return statuses_.size(); }
  const PodStatus& status_of(PodId id) const { return statuses_[id.index()]; }
  // As it would be if it were created again.
  Pod pod_of(PodId id) const;
  const Request& request_of(PodId id) const;
  const PodConstraints& constraints_of(PodId id) const;
  std::string name_of(PodId id) const;  // "namespace/name".
  bool is_a_reservation(PodId id) const {
    return constraints_of(id).scheduling->reservation.has_value();
  }
  std::optional<PodId> find_by_uid(const std::string& uid) const;
  // Absent unless it runs on a node that exists.
  std::optional<BookingRef> location_of(PodId id) const;

  const Snapshot& snapshot() const { return *snapshot_; }
  Engine& engine() { return engine_; }
  const PlanningContext& planning() const { return *planning_; }
  const Ledger& ledger() const { return engine_.ledger(); }

 private:
  const BoundPod* bound_pod_of(PodId id) const;
  const Pod& pending_pod_of(PodId id) const;
  const std::string& short_name_of(PodId id) const;
  void apply_action(const Action& action);
  // As Kubernetes does once these pods are done with it.
  void release_claim(const std::string& name, const std::vector<std::string>& users);

  const Snapshot* snapshot_;
  Engine engine_;
  const PlanningContext* planning_;
  Millis now_;
  std::vector<Event> events_;
  std::vector<PodStatus> statuses_;  // By PodId.
  std::deque<Pod> submitted_;
  std::vector<PodId> terminating_;
  std::map<std::string, ResourceClaim> released_claims_;  // The engine may not have been told yet.
};

// Both go by the ids of a trial. Of a pod and a reservation of one name, it finds the pod.
std::optional<PodId> find_in(const Snapshot& snapshot, const std::string& name_space,
                             const std::string& name);
Pod created_again(const Snapshot& snapshot, PodId id);

// Such as "0|1", by their indexes on the node.
std::string indexes_of(const Node& node, GpuSet gpus);

}  // namespace kerf
