#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "scheduler/framework/job.h"
#include "scheduler/ledger/transaction.h"

namespace kerf {

// What has changed in the SchedulerCache, collected for the Requeuer and the EventHandlers.
struct CacheChanges {
  std::set<NodeId> freed_nodes;  // Nodes that may take a pod that they could not take before.
  bool nodes_changed = false;
  // The pods that were added to a node, and the pods and nominations that were removed from one.
  std::vector<Shared<PodConstraints>> arrived;
  std::vector<Shared<PodConstraints>> departed;
  // Quota's sums are out of date, through a change that its LedgerObserver does not see.
  bool quota_is_stale = false;
  std::vector<PodId> lost_nominations;  // The nominated pods whose nodes were replaced or removed.
};

// Holds the nodes and the bound and assumed pods, like kube-scheduler's cache, and keeps the Ledger
// consistent with them in whatever order the events arrive.
//
// Pods are remembered by node name and GPU UUID, so they are booked again when their node appears
// late, comes back, or renumbers its GPUs.
class SchedulerCache {
 public:
  explicit SchedulerCache(Ledger& ledger) : ledger_(&ledger) {}

  void put_node(Node node);
  void remove_node(const std::string& name);
  // The node as it was passed to put_node(), including its GPU holders.
  Node copy_of(NodeId node) const;
  // Books the devices of a ResourceClaim that no pod's booking carries. Without an `allocation`,
  // releases them.
  void set_unused_claim(const std::string& claim, const MaybeAllocation& allocation);
  // Drops the pod with this UID from the node's GPU holders, as the agent would once the pod is
  // gone.
  void forget_holder(NodeId node, const std::string& uid);

  // Assumes the pods of one job. They are booked in one transaction, so that the ledger passes
  // through the same states as when the assignments were found. `binding_records` has one entry for
  // each assignment.
  // REQUIRES: none of the pods is in the cache, and each fits beside those before it, counting as
  // free the reservation that it takes and any backfill reservation.
  void place(std::span<const Assignment> assignments,
             std::span<const Shared<BindingRecord>> binding_records, Millis now);
  // Adds a bound pod, replacing anything that was known or assumed about it.
  void put(PodId id, BoundPod bound_pod);
  void erase(PodId id);

  bool contains(PodId id) const { return pods_.contains(id); }
  // The calls from here to set_terminating() REQUIRE: contains(id).
  const Request& request_of(PodId id) const { return requests_[pods_.at(id).request]; }
  const Shared<PodConstraints>& constraints_of(PodId id) const { return pods_.at(id).constraints; }
  const BindingRecord& binding_record_of(PodId id) const { return *pods_.at(id).binding_record; }
  const std::string& node_of(PodId id) const { return pods_.at(id).node; }
  const absl::btree_set<PodId>& pods_on_same_node(PodId id) const {
    return by_node_name_.at(node_of(id));
  }
  // The GPUs that the pod was given on `node`, its own. The booking of a reservation has only what
  // its takers have left of them.
  GpuAllocations recorded_gpus_of(PodId id, NodeId node) const;
  Millis bound_at(PodId id) const { return pods_.at(id).since; }
  // A waiting copy of the pod, without its name, that is nominated to the node that the pod is on.
  Pod as_pending(PodId id) const;
  bool is_pending(PodId id) const { return pods_.at(id).pending; }
  bool is_terminating(PodId id) const { return pods_.at(id).is_terminating(); }
  // REQUIRES: `constraints` differs from the pod's own only in its run time.
  void set_run_time(PodId id, Shared<PodConstraints> constraints);
  void set_terminating(PodId id, bool marked_terminating);

  // The bound pods whose node is not in the ledger.
  std::vector<Quota::OrphanedPod> orphaned_pods() const;
  // The bound and assumed pods for which compute_domain_of() gives this name.
  const std::set<PodId>& pods_of_compute_domain(std::string_view name) const;
  bool any_pod_declares_run_time() const { return with_run_time_ > 0; }
  bool any_pod_reports_checkpoints() const { return with_checkpoints_ > 0; }
  std::vector<PodId> all_pods() const;  // Sorted.

  // Books room for a nominated pod, even if its victims still occupy that room.
  void add_nomination(NodeId node, Booking booking);
  // Releases a nomination's booking. Does nothing if the booking was already lost with its node.
  void remove_nomination(NodeId node, PodId pod);
  std::span<const Booking> nominations_on(NodeId node) const;

  // What has changed since it was last taken or cleared by one of the calls below.
  const CacheChanges& changes() const { return changes_; }
  // Clears `nodes_changed`, `arrived` and `departed`.
  void clear_pod_and_node_changes();
  std::set<NodeId> take_freed_nodes() { return std::exchange(changes_.freed_nodes, {}); }
  std::vector<PodId> take_lost_nominations() {
    return std::exchange(changes_.lost_nominations, {});
  }
  bool take_quota_is_stale() { return std::exchange(changes_.quota_is_stale, false); }
  // Counts the node as freed although no booking has left it, as when its measured load changes.
  void mark_freed(NodeId node) {
    changes_.freed_nodes.insert(node);
    ledger_->mark_changed(node);
  }

 private:
  using RequestId = Id<struct RequestTag, std::uint32_t>;

  // A BoundPod in compact form. The request is most of its size, so equal requests are stored once.
  struct Entry {
    std::string node;
    std::vector<std::string> gpu_uuids;
    Shared<PodConstraints> constraints;
    Shared<BindingRecord> binding_record;
    Millis since;
    RequestId request;
    std::int32_t priority = 0;
    bool starting = false;
    bool marked_terminating = false;
    bool pending = false;

    bool is_terminating() const { return marked_terminating || constraints->terminating; }
  };

  void add(PodId id, Entry&& entry);
  void book_assignment(const Assignment& assignment, Shared<BindingRecord> binding_record,
                       Millis now, Transaction& transaction);
  void lose_nominations(NodeId node);
  void count_unused(const ResourceClaimUse& use, int sign);
  void rebook_node(NodeId node);

  Ledger* ledger_;
  Interner<Request, RequestId> requests_;
  absl::node_hash_map<PodId, Entry> pods_;
  absl::flat_hash_map<std::string, absl::btree_set<PodId>> by_node_name_;
  // Each agent's report. It is kept out of the ledger, where every update would change the layout.
  std::map<NodeId, GpuHolders> holders_;
  std::map<NodeId, std::vector<Booking>> nominations_;
  std::map<std::string, Shared<DeviceAllocation>> unused_claims_;
  std::map<std::string, Shared<PodConstraints>> unused_by_node_name_;
  std::map<std::string, std::set<PodId>, std::less<>> by_compute_domain_;
  std::int64_t with_run_time_ = 0;
  std::int64_t with_checkpoints_ = 0;
  CacheChanges changes_;
};

}  // namespace kerf
