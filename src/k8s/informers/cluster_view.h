#pragma once

#include <deque>
#include <map>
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
#include "scheduler/framework/events.h"

namespace kerf {

struct PendingPod {
  PodObject object;
  Millis seen_at;
  std::optional<std::pair<Reason, Millis>> last_reported;
  Explanation why;            // As it was last to be told, but without
  std::string position_text;  // its place in line.
};

// What it takes to write to a bound pod or to a reservation.
struct ObjectRef {
  std::string name_space;
  std::string name;
  std::string uid;
  std::string resource_version;  // Of a reservation only.
};

ObjectRef ref_of(const PodObject& pod);

// Turns what the API server says into the engine's events, and remembers the pods that are waiting
// for Kerf.
class ClusterView {
 public:
  // A GPU that a pod has left stays booked this long, on a node with Kerf's agent. Until the agent
  // has noticed, the kubelet would fail a pod that asks for that GPU under another name.
  // So do a claim's devices, which Kubernetes takes back only after the pod has gone, and a tier's
  // room, since the kubelet may see the Node's capacity fall before it sees the pod go.
  static constexpr Millis kHandover{3000};

  // With kEveryPod it also tells of the waiting pods that are gated, or other schedulers'.
  enum class Scope : std::uint8_t { kKerfsPods, kEveryPod };

  explicit ClusterView(const Api& clock, Scope scope = Scope::kKerfsPods)
      : clock_(&clock), scope_(scope) {}

  // Applies a new or changed object, and the deletion of one. `key` is as WatchedKind::by_uid says.
  void changed(const WatchedKind& kind, WatchedObject&& object);
  void removed(const WatchedKind& kind, const std::string& key);
  // Whether the cluster serves resource.k8s.io/v1.
  void set_claims_served(bool is_served);

  const ClaimRecords& claims() const { return claims_; }
  // With the API server's answer.
  void claim_written(const Json& object);
  void claim_is_being_written(const std::string& name, const MaybeAllocation& allocation);

  void add(Event event) { events_.push_back(std::move(event)); }
  std::vector<Event> take_events();

  // The latest version of a pod that the API server does not show as bound or gone; else null.
  PendingPod* find_pending(PodId id);
  // Null once it is gone, has finished or is terminating.
  const ObjectRef* find_ref(PodId id) const;
  // The same, but only for a pod of the mid or batch tier on that node.
  const ObjectRef* find_tier_pod(const std::string& uid, const std::string& node) const;
  // And only for one with GPUs or claims there.
  const ObjectRef* find_gpu_pod(const std::string& uid, const std::string& node) const;

 private:
  struct KnownPod {
    PodId id;
    bool bound = false;
    bool has_claims = false;
    std::string gpu_node;   // Its node, if it has GPUs or claims there.
    std::string tier_node;  // The same, if it is in a tier.
  };

  void node_changed(Node&& node, const std::optional<JsonProblem>& problem);
  void node_removed(const std::string& name);
  void pod_removed(const std::string& uid);
  void object_changed(const WatchedKind& kind, ClusterObject&& object, const Json& json);
  void object_removed(const ObjectKind& kind, const std::string& name);
  void announce_claim(const ClaimRecords::Record* claim);
  void pod_changed(PodObject&& pod);
  void note_bound(KnownPod& known, const PodObject& pod);
  void note_pending(PodId id, PodObject pod);
  void announce_pending(PodId id, Pod pod);
  bool needs_handover(const KnownPod& pod) const;
  void announce_kai_pods(const std::set<std::string>& uids);
  void warn_once(const ObjectKind& kind, const Json& object, std::string warning);

  const Api* clock_;
  Scope scope_;
  std::vector<Event> events_;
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
  std::deque<std::pair<Millis, PodId>> handovers_;
  std::map<std::string, Millis> loads_expire_at_;  // By node.
  Millis next_expiry_check_;
};

}  // namespace kerf
