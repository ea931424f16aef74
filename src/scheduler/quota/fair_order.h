#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "scheduler/quota/quota.h"

namespace kerf {

// Decides which of two queues is served first. It compares their ancestors at the level where their
// paths in the tree part. A queue below its guarantee goes first, and the further below, the
// sooner. Otherwise the queue that borrows least for its weight goes first, counting both what it
// borrows now and what it has borrowed recently. A queue that is over its budget goes last.
class FairOrder {
 public:
  using Version = std::pair<std::uint64_t, std::uint64_t>;
  // Of two siblings, the one with the lower key is served first.
  using Key = std::tuple<bool, bool, double, std::size_t>;

  // Past use counts half as much after each `half_life`. If that is zero, past use is ignored.
  FairOrder(const Quota& quota, Millis half_life) : quota_(&quota), half_life_(half_life) {}

  // Whether `a` is served before `b`. This, key_of() and advance() REQUIRE: quota.is_current().
  bool precedes(QueueId a, QueueId b) const;
  Key key_of(QueueId id) const;

  // While version() stays the same, only the keys of the queues in quota().changes() change.
  Version version() const { return {quota_->generation(), epoch_}; }
  const Quota& quota() const { return *quota_; }

  // Updates the recent use, at most every ten seconds. It assumes that the queues have held what
  // they hold now ever since the last update.
  void advance(Millis now);
  const RecentUse& recent_use() const { return recent_; }
  void restore(RecentUse recent);

 private:
  struct SortKey {
    bool has_reached_guarantee = true;
    double usage = 0;                           // The queue with the lower value goes first.
    std::pair<Version, std::uint64_t> version;  // With the Quota::version() of the queue.
  };

  const SortKey& sort_key_of(QueueId id) const;
  // The largest part of the cluster that the queue holds beyond its guarantee, over all resources.
  double borrowed_by(QueueId id) const;

  const Quota* quota_;
  Millis half_life_;
  RecentUse recent_;
  std::optional<Millis> epoch_began_;
  std::uint64_t epoch_ = 0;
  mutable std::vector<SortKey> sort_keys_;  // A cache, indexed by QueueId.
};

}  // namespace kerf
