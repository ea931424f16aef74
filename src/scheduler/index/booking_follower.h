#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// What an index of pods needs to know of a Booking.
struct IndexedPod {
  PodId id;
  Shared<PodConstraints> constraints;
  std::int32_t priority = 0;
  BookingState state = BookingState::kRunning;
};

// Keeps a copy of the ledger's bookings for an index, and tells it what has changed when it asks.
// An index that is not used therefore costs nothing, and neither does a change that was undone.
class BookingFollower {
 public:
  // `sign` is 1 for a pod that was added to the node, and -1 for one that was removed.
  using Count = std::function<void(Rank node, const IndexedPod& pod, int sign)>;

  // The first catch_up() reports all bookings as added. The follower is valid until the ledger's
  // layout changes.
  explicit BookingFollower(const Ledger& ledger)
      : ledger_(&ledger), by_rank_(ledger.nodes().in_order().size()) {}

  void catch_up(const Count& count);

  // The node's pods as of the last catch_up().
  const std::vector<IndexedPod>& pods_on(Rank node) const { return by_rank_[node]; }

 private:
  void update(NodeId node, const Count& count);

  const Ledger* ledger_;
  std::optional<ChangeLog<NodeId>::Version> seen_;
  std::vector<std::vector<IndexedPod>> by_rank_;  // Each list is sorted by pod id.
};

}  // namespace kerf
