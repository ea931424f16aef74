#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/btree_map.h>

#include "model/refusal.h"
#include "scheduler/quota/entitlements.h"

namespace kerf {

// What each queue holds, and what that leaves it the right to. It follows the ledger by itself,
// through open and undone transactions too.
//
// Each sum of a queue includes its descendants. Without any queue, it keeps no sums.
class Quota final : private LedgerObserver {
 public:
  // A pod whose node is not known. It is charged what it would cost anywhere.
  struct OrphanedPod {
    const Request* request;
    const PodConstraints* constraints;
  };

  // What keeps a queue from taking more: its own limit or an ancestor's, or at the root, the idle
  // guarantees of queues that do not lend.
  struct Blocker {
    QueueId queue;
    std::size_t key = 0;
  };

  Quota(Ledger& ledger, const ObjectStore& object_store);

  // After one of these, or a change of the ledger's layout, nothing else may be asked until
  // refresh(). The first is for queues and namespaces, the second for strays and node resources.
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
  QueueId queue_of(const Booking& booking) const {
    return tree_.membership_of(*booking.constraints).queue;
  }

  // Of pods, leaving ones too, and of reservations.
  Amounts used(QueueId id) const;
  // The same without those that leave, and with those that are nominated.
  Amounts committed(QueueId id) const;
  std::int64_t pods(QueueId id) const { return sums_[id.index()].pods; }
  // Changes with any of the queue's sums.
  std::uint64_t version(QueueId id) const { return sums_[id.index()].version; }
  // Changes with each refresh().
  std::uint64_t generation() const { return generation_; }

  std::optional<Blocker> blocker(QueueId id, const Amounts& cost) const {
    return blocker(&Sums::all, id, cost);
  }
  // Whether there would be none once all pods that end have ended.
  bool allows_eventually(QueueId id, const Amounts& cost) const {
    return !blocker(&Sums::lasting, id, cost);
  }
  bool is_below_limits(QueueId id, const Amounts& cost) const;
  bool holds_anything_that_ends(QueueId id) const {
    return sums_[id.index()].all.held != sums_[id.index()].lasting.held;
  }
  Refusal explain(Blocker blocker) const;
  bool keeps_anything_idle() const { return anybody_keeps_; }

  // A bit for each queue on its path that would still be within its guarantee with `cost`.
  using GuaranteeMask = std::uint32_t;
  GuaranteeMask guarantees_covering(QueueId id, const Amounts& cost) const;
  // Whether such rights reach a pod of `victim` that costs `cost`: the claimant's side of the tree
  // is within its guarantee, and every queue on the victim's side is beyond its own.
  bool may_reclaim(QueueId claimant, GuaranteeMask rights, QueueId victim,
                   const Amounts& cost) const;

  bool has_pod_below(QueueId id, std::int32_t priority) const;

 private:
  struct Tally {
    Amounts held;
    Amounts kept_below;  // The idle guarantees of descendants that do not lend.
  };

  struct Sums {
    Tally all;  // Everything but earmarks. The next three are parts of it.
    Tally lasting;
    Amounts leaving;
    Amounts nominated;
    std::int64_t pods = 0;
    std::uint64_t version = 0;
    absl::btree_map<std::int32_t, std::int64_t> pods_by_priority;  // Its own only.
  };

  void count(NodeId node, const Booking& booking, int sign) override;
  void charge(QueueId id, const Amounts& cost, const PodConstraints& constraints,
              BookingState booking_state, int sign);
  void add(Tally Sums::* tally, QueueId id, const Amounts& cost, int sign);
  // What it and its descendants keep idle.
  WideInt kept_by(Tally Sums::* tally, QueueId id, std::size_t key) const;
  std::optional<Blocker> blocker(Tally Sums::* tally, QueueId id, const Amounts& cost) const;
  bool is_within(QueueId id, const Amounts& total, const Amounts& cost) const;

  const Ledger* ledger_;
  QueueTree tree_;
  bool tree_is_stale_ = false;
  std::optional<std::uint64_t> counted_layout_;
  std::optional<CostModel> cost_model_;
  std::vector<Entitlement> entitlements_;  // By QueueId, as are the sums.
  std::vector<Sums> sums_;
  bool anybody_keeps_ = false;
  std::uint64_t generation_ = 0;
};

}  // namespace kerf
