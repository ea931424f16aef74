#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "model/refusal.h"
#include "scheduler/quota/entitlements.h"

namespace kerf {

// Tracks what each queue uses, and answers whether it may take more and whom it may reclaim from.
// It observes the ledger, so its sums also follow open and undone transactions.
//
// Each sum of a queue includes its descendants. If there is no Queue object, no sums are kept.
class Quota final : private LedgerObserver {
 public:
  // A bound pod whose node is not known. It is charged the least that it would cost on any node.
  struct OrphanedPod {
    const Request* request;
    const PodConstraints* constraints;
  };

  // What keeps a queue from taking more of one key: the limit of `queue`, which is the queue itself
  // or an ancestor. If `queue` is the root, it is the idle guarantees of queues that do not lend.
  struct Blocker {
    QueueId queue;
    std::size_t key = 0;
  };

  Quota(Ledger& ledger, const ObjectStore& object_store);

  // Call invalidate_queues() when a Queue or Namespace changes, and invalidate_sums() when orphaned
  // pods or node resources do. After either, or a change of the ledger's layout, the sums may not
  // be read until refresh().
  void invalidate_queues() { tree_is_stale_ = true; }
  void invalidate_sums() { counted_layout_.reset(); }
  bool is_current() const {
    return !tree_is_stale_ && counted_layout_ == ledger_->layout_version();
  }
  void refresh(std::span<const OrphanedPod> orphaned_pods);

  bool is_enabled() const { return tree_.has_queues(); }
  const QueueTree& tree() const { return tree_; }
  const CostModel& cost_model() const { return *cost_model_; }
  const std::vector<Entitlement>& entitlements() const { return entitlements_; }
  QueueId queue_of(const PodConstraints& pod) const { return tree_.membership_of(pod).queue; }
  QueueId queue_of(const Booking& booking) const { return queue_of(*booking.constraints); }

  // The cost of the queue's pods, including terminating ones, and of its reservations.
  Amounts used(QueueId id) const;
  // Like used(), but without terminating pods and with nominated pods.
  Amounts committed(QueueId id) const;
  // Like used(), but without terminating pods.
  Amounts staying(QueueId id) const;
  std::int64_t pods(QueueId id) const { return sums_[id.index()].pods; }
  // Changes whenever one of the queue's sums does.
  std::uint64_t version(QueueId id) const { return sums_[id.index()].version; }
  // The queues whose sums have changed. A reader has to start afresh when generation() changes.
  const ChangeLog<QueueId>& changes() const { return changes_; }
  // Changes with each refresh().
  std::uint64_t generation() const { return generation_; }

  // What keeps the queue from taking `cost` now. Absent if it may.
  std::optional<Blocker> blocker(QueueId id, const Amounts& cost) const {
    return blocker(&Sums::all, id, cost);
  }
  // Whether the queue could take `cost` once all pods that are expected to end have ended.
  bool allows_eventually(QueueId id, const Amounts& cost) const {
    return !blocker(&Sums::lasting, id, cost);
  }
  // Whether `cost` alone is within the limits of the queue and its ancestors.
  bool is_below_limits(QueueId id, const Amounts& cost) const;
  bool holds_anything_that_ends(QueueId id) const {
    return sums_[id.index()].all.held != sums_[id.index()].lasting.held;
  }
  Refusal explain(Blocker blocker) const;
  // Whether the queue or an ancestor uses less of some key than it is guaranteed, or less than the
  // fair share that it may reclaim.
  bool has_idle_guarantee(QueueId id) const;
  // Whether some queue does not lend its idle guarantee.
  bool has_non_lending_queue() const { return has_non_lending_queue_; }

  // Whether the pod, in this queue, is never a victim and has to fit in the queue's guarantee.
  static bool is_never_preempted(const PodConstraints& pod, QueueId id);
  // Whether the queue's pods that are never preempted would stay within its guarantee with `cost`.
  bool has_guarantee_for_non_preemptible(QueueId id, const Amounts& cost) const;

  // A queue's part of each vendor's GPUs under --preempt-for-fair-share. Other keys have zero.
  struct FairShare {
    Amounts kept;       // No queue reclaims for its fair share from one that holds no more.
    Amounts claimable;  // The queue may reclaim up to this much. It is at most `kept`.

    bool operator==(const FairShare&) const = default;
  };
  // `shares` is indexed by QueueId, and holds until the next refresh(). Returns whether any has
  // changed.
  bool set_fair_shares(std::vector<FairShare> shares);
  // Whether the queue may reclaim more of a vendor's GPUs in `cost`, or of any if it has none.
  bool is_below_fair_share(QueueId id, const Amounts& cost) const;
  void set_spent_budgets(std::set<std::string> names);

  // The grounds on which a job may evict the pods of other queues. Bit n is set if the queue's nth
  // ancestor would still be within its guarantee with the job, and bit 16 + n if it would be within
  // its fair share. The 0th ancestor is the queue itself.
  using ReclaimRights = std::uint64_t;
  static constexpr ReclaimRights kByGuarantee = 0xffff;
  static constexpr ReclaimRights kByFairShare = kByGuarantee << QueueTree::kMaxDepth;
  static constexpr ReclaimRights kFromSpentQueues = ReclaimRights{1} << 32;
  static constexpr ReclaimRights kFromIdlePods = ReclaimRights{1} << 33;  // The Preemptor sets it.
  ReclaimRights guarantees_covering(QueueId id, const Amounts& cost) const;
  ReclaimRights rights_of(QueueId id, const Amounts& cost) const;
  // Whether `claimant`, with these `rights`, may reclaim a pod of the queue `victim` that costs
  // `cost`. Where their paths part, the claimant's side must be within its guarantee or fair share,
  // and every queue on the victim's side must be beyond its own.
  bool may_reclaim(QueueId claimant, ReclaimRights rights, QueueId victim,
                   const Amounts& cost) const;
  // Whether the `rights` include a guarantee at the level where the two queues' paths part.
  bool reclaims_by_guarantee(QueueId claimant, ReclaimRights rights, QueueId victim) const;
  // False if may_reclaim() is false for this victim whatever the claimant.
  bool is_reclaimable(QueueId victim, const Amounts& cost) const;
  // For each key, whether the queue's pods that stay hold more than its guarantee, and then for
  // each vendor whether they hold more than its fair share. The answers of may_reclaim() and
  // is_reclaimable() change only when this does.
  std::vector<bool> excess_of(QueueId id) const;

  // These three add nodes to `nodes`: those with a booking of the queue itself, of the queue or a
  // descendant, or of a queue that the claimant might reclaim from. They REQUIRE: is_enabled().
  void add_nodes_of(QueueId id, NodeSet& nodes) const;
  void add_nodes_under(QueueId id, NodeSet& nodes) const;
  void add_nodes_to_reclaim(QueueId claimant, ReclaimRights rights, NodeSet& nodes) const;

  // Whether the queue itself has a bound or assumed pod with a priority below `priority`.
  bool has_pod_below(QueueId id, std::int32_t priority) const;

 private:
  struct Tally {
    Amounts held;
    Amounts unlent_below;  // The idle guarantees of descendants that do not lend.
  };

  struct Sums {
    // The running and terminating pods, the reservations and the nominations. It leaves out
    // backfill reservations, the tentative bookings of a victim search, and Booking::kUnknownPods.
    // The next four fields are parts of this sum.
    Tally all;
    // Reservations, and pods that are not expected to end.
    Tally lasting;
    Amounts terminating;
    Amounts nominated;
    Amounts non_preemptible;  // The running pods that are never preempted.
    std::int64_t pods = 0;
    std::uint64_t version = 0;
    // Counts the queue's own pods, not its descendants'.
    absl::btree_map<std::int32_t, std::int64_t> pods_by_priority;
    // How many of the queue's own bookings each node has, and the nodes that have any.
    absl::flat_hash_map<NodeId, int> bookings_by_node;
    std::optional<NodeSet> nodes;
    // How many bookings use each combination of keys. A key that is used has the amount 1.
    std::vector<std::pair<Amounts, std::int64_t>> key_combinations;
  };

  void count(NodeId node, const Booking& booking, int sign) override;
  void count_on_node(QueueId id, NodeId node, int sign);
  void charge(QueueId id, const Amounts& cost, const PodConstraints& constraints,
              BookingState booking_state, int sign);
  void add(Tally Sums::* tally, QueueId id, const Amounts& cost, int sign);
  // The idle guarantee that the queue and its descendants do not lend.
  WideInt unlent_of(Tally Sums::* tally, QueueId id, std::size_t key) const;
  std::optional<Blocker> blocker(Tally Sums::* tally, QueueId id, const Amounts& cost) const;
  // This looks at the vendors of the GPUs in `cost`, or at all vendors if it has none.
  bool is_above_fair_share(QueueId id, const Amounts& cost) const;
  void add_nodes_beyond_guarantee(QueueId id, NodeSet& nodes) const;
  bool is_within(QueueId id, const Amounts& total, const Amounts& cost) const;

  const Ledger* ledger_;
  QueueTree tree_;
  bool tree_is_stale_ = false;
  std::optional<std::uint64_t> counted_layout_;
  std::optional<CostModel> cost_model_;
  std::vector<Entitlement> entitlements_;  // This and `sums_` are indexed by QueueId.
  std::vector<Sums> sums_;
  std::vector<FairShare> fair_shares_;  // Empty unless they have been set.
  bool has_non_lending_queue_ = false;
  std::uint64_t generation_ = 0;
  ChangeLog<QueueId> changes_;
};

}  // namespace kerf
