#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "k8s/client/api.h"
#include "k8s/informers/claim_records.h"
#include "k8s/informers/watched_kinds.h"
#include "k8s/objects/kai_gpu_groups.h"
#include "k8s/objects/unsupported_pods.h"
#include "k8s/workloads/workload_tracker.h"
#include "scheduler/framework/events.h"

namespace kerf {

// A pod or a reservation that waits for a node.
struct PendingPod {
  PodObject object;
  Millis seen_at;  // When this process first saw it.

  // The remaining fields belong to the PodStatusUpdater.
  std::optional<std::pair<Reason, Millis>> last_reported;  // The last refusal's reason and time.
  Explanation why;            // The latest explanation, without the queue position.
  std::string position_text;  // The sentence about its queue position, which follows `why`.
  std::string forecast_text;  // The sentence about its likely start, which comes last.
  // The sentence about scaling up for this pod, and whether nodes have been requested for it.
  std::string scale_up_text;
  bool awaits_nodes = false;
  Millis forecast_written_at;
  std::pair<Millis, Millis> forecast_span;  // The earliest and the latest start that it names.
};

// Identifies a pod or a reservation in a write.
struct ObjectRef {
  std::string name_space;
  std::string name;
  std::string uid;
  std::string resource_version;  // It is empty for a pod.
};

ObjectRef ref_of(const PodObject& pod);

// An owner that pending pods name, and that no informer has delivered yet.
struct AwaitedOwner {
  std::string name_space;
  OwnerRef ref;

  auto operator<=>(const AwaitedOwner&) const = default;
};

// Turns the objects that the informers deliver into the engine's events. It gives each pod its
// PodId, and remembers what is needed to carry out the engine's actions on that pod.
class ClusterView {
 public:
  // The handover is the time for which a deleted pod's resources stay booked, because other
  // components learn of the deletion later than the scheduler. It applies to:
  //
  // - GPUs on a node with Kerf's agent. Until the agent has noticed, the kubelet would fail a pod
  //   that requests the same GPU under another resource name.
  // - A claim's devices, which Kubernetes deallocates only after the pod has gone.
  // - A tier's capacity. The kubelet may see the Node's capacity fall before it sees the pod go.
  static constexpr Millis kHandover{3000};

  // With kEveryPod, the events also cover pending pods that are gated or belong to other
  // schedulers, and no pod is kept back for its owner.
  enum class Scope : std::uint8_t { kKerfsPods, kEveryPod };

  explicit ClusterView(const Api& clock, Scope scope = Scope::kKerfsPods,
                       const WorkloadKinds& kinds = WorkloadKinds::built_in())
      : clock_(&clock), scope_(scope), workloads_(kinds) {}

  // Applies a new or changed object.
  void changed(const WatchedKind& kind, WatchedObject&& object);
  // Applies a deletion. `key` is a UID or a name, as WatchedKind::by_uid says.
  void removed(const WatchedKind& kind, const std::string& key);
  // Records whether the cluster serves resource.k8s.io/v1.
  void set_claims_served(bool is_served);

  const WorkloadKinds& workload_kinds() const { return workloads_.kinds(); }
  const WorkloadTracker& workloads() const { return workloads_; }
  // A new pending pod is kept from the engine until its owners have come, or until stop_awaiting().
  std::vector<AwaitedOwner> take_newly_awaited_owners() {
    return std::exchange(newly_awaited_, {});
  }
  bool awaits(const AwaitedOwner& owner) const { return awaited_.contains(owner); }
  void stop_awaiting(const AwaitedOwner& owner);

  const ClaimRecords& claims() const { return claims_; }
  // Applies the API server's response to a write to a claim.
  void claim_written(const Json& object);
  // Makes the engine count `allocation` as taken, until this is called again without one.
  void claim_is_being_written(const std::string& name, const MaybeAllocation& allocation);

  void add(Event event) { events_.push_back(std::move(event)); }
  // Returns the events since the last call, including ended handovers and expired measurements.
  std::vector<Event> take_events();

  // Returns the latest version of a pod, or null if the API server shows it as bound or gone.
  PendingPod* find_pending(PodId id);
  // Returns null once the pod is gone, has finished or is terminating.
  const ObjectRef* find_ref(PodId id) const;
  // Works like find_ref(), but finds only a pod of the mid or batch tier on that node.
  const ObjectRef* find_tier_pod(const std::string& uid, const std::string& node) const;
  // Works like find_ref(), but finds only a pod with GPUs or claims on that node.
  const ObjectRef* find_gpu_pod(const std::string& uid, const std::string& node) const;

 private:
  struct KnownPod {
    PodId id;
    bool bound = false;
    bool has_claims = false;
    std::string gpu_node;   // Its node, if it has GPUs or claims there.
    std::string tier_node;  // Its node, if it is in the mid or batch tier.
    bool is_announced = false;
    bool is_lost = false;  // Whether PodLost has been sent.
    std::optional<AwaitedOwner> awaited;
    std::unique_ptr<PodObject> latest;  // Set for a bound pod that the WorkloadTracker tracks.
  };

  void node_changed(Node&& node, const std::optional<JsonProblem>& problem);
  void node_removed(const std::string& name);
  void pod_removed(const std::string& uid);
  void withdraw_pod(const std::string& uid);
  void object_changed(const WatchedKind& kind, ClusterObject&& object, const Json& json);
  void object_removed(const ObjectKind& kind, const std::string& name);
  void announce_claim(const ClaimRecords::Record* claim);
  void pod_changed(PodObject&& pod);
  void note_bound(KnownPod& known, const PodObject& pod);
  void note_pending(KnownPod& known, PodObject pod);
  void note_if_lost(KnownPod& known, const PodObject& pod);
  void set_awaited(KnownPod& known, const std::string& uid, std::optional<AwaitedOwner> owner);
  void owner_changed(Owner&& owner);
  void follow_workloads();
  void announce_pending(PodId id, Pod pod);
  bool needs_handover(const KnownPod& pod) const;
  void announce_kai_pods(const std::set<std::string>& uids);
  void warn_once(const ObjectKind& kind, const Json& object, std::string warning);

  const Api* clock_;
  Scope scope_;
  std::vector<Event> events_;
  WorkloadTracker workloads_;                              // Its keys are UIDs.
  std::map<AwaitedOwner, std::set<std::string>> awaited_;  // Each with the UIDs of its pods.
  std::vector<AwaitedOwner> newly_awaited_;
  ClaimRecords claims_;
  ClusterFeatures features_;
  KaiGpuGroups kai_groups_;  // By UID.
  // The last warning that was logged for each object, by its kind and its name.
  std::map<std::pair<const ObjectKind*, std::string>, std::string> warnings_;
  absl::flat_hash_map<std::string, KnownPod> pods_by_uid_;
  std::size_t next_id_ = 0;
  absl::node_hash_map<PodId, PendingPod> pending_;
  absl::node_hash_map<PodId, ObjectRef> refs_;
  absl::flat_hash_map<std::string, bool> has_agent_;  // For each Node that exists.
  std::deque<std::pair<Millis, PodId>> handovers_;  // Deleted pods, each with its end of handover.
  std::map<std::string, Millis> loads_expire_at_;   // By node.
  Millis next_expiry_check_;
};

}  // namespace kerf
