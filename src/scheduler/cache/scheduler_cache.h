#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "scheduler/framework/job.h"
#include "scheduler/ledger/transaction.h"

namespace kerf {

// What has happened that could help a waiting pod.
struct Changes {
  std::set<NodeId> openings;  // Nodes that may take a pod that they could not take before.
  bool nodes_changed = false;
  std::vector<Shared<Traits>> arrived;
  std::vector<Shared<Traits>> departed;
  bool quota_is_stale = false;       // By a change that the ledger's observer is not told of.
  std::vector<PodId> lost_earmarks;  // Their nodes were replaced or removed.
};

// Keeps the ledger true to the pods that have a node, in whatever order it hears of them.
//
// Pods are remembered by node name and GPU UUID, so they are booked again when their node appears
// late, comes back, or renumbers its GPUs.
class Residents {
 public:
  explicit Residents(Ledger& ledger) : ledger_(&ledger) {}

  void put_node(Node node);
  void remove_node(const std::string& name);
  // As put_node() was given it.
  Node copy_of(NodeId node) const;
  // Holds an allocation that no pod's booking carries, or with none no longer.
  void set_unused_claim(const std::string& claim, const MaybeAllocation& allocation);
  // As the node's agent would, once the pod with this UID has gone.
  void forget_holder(NodeId node, const std::string& uid);

  // Books the seats of one job in one transaction, so that the ledger passes through the states in
  // which they were found. `admissions` has one for each seat.
  // REQUIRES: none of its pods is here yet, and each fits beside those before it, if need be on the
  // reservation that it takes or on what is kEarmarked.
  void place(std::span<const Seat> seats, std::span<const Shared<Admission>> admissions,
             Millis now);
  // Books a fact, in place of anything known of that pod before.
  void put(PodId id, Resident resident);
  void erase(PodId id);

  bool contains(PodId id) const { return residents_.contains(id); }
  // These REQUIRE: contains(id).
  const Request& request_of(PodId id) const { return requests_[residents_.at(id).request]; }
  const Shared<Traits>& traits_of(PodId id) const { return residents_.at(id).traits; }
  const Admission& admission_of(PodId id) const { return *residents_.at(id).admission; }
  const std::string& node_of(PodId id) const { return residents_.at(id).node; }
  const absl::btree_set<PodId>& neighbours_of(PodId id) const {
    return by_node_name_.at(node_of(id));
  }
  bool is_pending(PodId id) const { return residents_.at(id).pending; }
  bool is_leaving(PodId id) const { return residents_.at(id).is_leaving(); }
  void set_doomed(PodId id, bool doomed);

  std::vector<Quota::Stray> strays() const;
  bool anybody_declares_a_run_time() const { return with_run_time_ > 0; }

  // Room for a waiting pod, which is booked whether or not others are still on it.
  void add_earmark(NodeId node, Booking booking);
  // Does nothing if it has been lost.
  void remove_earmark(NodeId node, PodId pod);
  std::span<const Booking> earmarks_on(NodeId node) const;

  // For the caller to clear as it deals with them.
  Changes& changes() { return changes_; }

 private:
  using RequestId = Id<struct RequestTag, std::uint32_t>;

  // A Resident that shares its request, which is most of its size, with its like.
  struct Entry {
    std::string node;
    std::vector<std::string> gpu_uuids;
    Shared<Traits> traits;
    Shared<Admission> admission;
    Millis since;
    RequestId request;
    std::int32_t priority = 0;
    bool starting = false;
    bool doomed = false;
    bool pending = false;

    bool is_leaving() const { return doomed || traits->terminating; }
  };

  void add(PodId id, Entry&& entry);
  void book_seat(const Seat& seat, Shared<Admission> admission, Millis now,
                 Transaction& transaction);
  void lose_earmarks(NodeId node);
  void count_unused(const DeviceClaimUse& use, int sign);
  void book_again(NodeId node);

  Ledger* ledger_;
  Interner<Request, RequestId> requests_;
  absl::node_hash_map<PodId, Entry> residents_;
  absl::flat_hash_map<std::string, absl::btree_set<PodId>> by_node_name_;
  // Kept from the ledger, where every change of theirs would be a new layout.
  std::map<NodeId, GpuHolders> holders_;
  std::map<NodeId, std::vector<Booking>> earmarks_;
  std::map<std::string, Shared<DeviceAllocation>> unused_claims_;
  std::map<std::string, Shared<Traits>> unused_by_node_name_;
  std::int64_t with_run_time_ = 0;
  Changes changes_;
};

}  // namespace kerf
