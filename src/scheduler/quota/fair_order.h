#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "scheduler/quota/quota.h"

namespace kerf {

// Which of two queues has the next turn. Where their paths part, a queue below its guarantee goes
// first, the further below the sooner. Then the one that borrows least for its weight, counting
// what it borrows now and what it has borrowed lately.
class FairOrder {
 public:
  using Version = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

  // Past use counts half as much after each `half_life`. With none, it does not count.
  FairOrder(const Quota& quota, Millis half_life) : quota_(&quota), half_life_(half_life) {}

  // REQUIRES: quota.is_current(), as do all but restore().
  bool precedes(QueueId a, QueueId b) const;
  // Changes whenever precedes() may have.
  Version version() const {
    return {quota_->generation(), quota_->version(QueueTree::kRoot), epoch_};
  }

  // Takes the queues to have held what they hold now since the last epoch, if that has ended.
  void advance(Millis now);
  const RecentUse& recent_use() const { return recent_; }
  void restore(RecentUse recent);

 private:
  struct Standing {
    bool has_its_guarantee = true;
    double need = 0;  // The lower, the sooner.
    Version version;
  };

  const Standing& standing_of(QueueId id) const;
  // The largest part of the cluster that it holds beyond its guarantee, of any resource.
  double borrowed_by(QueueId id) const;

  const Quota* quota_;
  Millis half_life_;
  RecentUse recent_;
  std::optional<Millis> epoch_began_;
  std::uint64_t epoch_ = 0;
  mutable std::vector<Standing> standings_;  // By QueueId.
};

}  // namespace kerf
