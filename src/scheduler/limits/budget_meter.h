#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/units.h"
#include "model/queue.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/quota/quota.h"

namespace kerf {

// Counts the GPU time of each queue that has a UseBudget, and tells the Quota whose budget is
// spent.
//
// A spent budget stays spent until the use in its window has fallen by a tenth. Otherwise a queue
// at the line would win and lose its guarantee every few minutes.
class BudgetMeter {
 public:
  BudgetMeter(const Ledger& ledger, Quota& quota) : ledger_(&ledger), quota_(&quota) {}

  // Replaces all counts at the next update().
  void restore(BudgetUse saved) { restored_ = std::move(saved); }
  // Charges the queues for the time since the last call, at what they held then. Returns whether a
  // budget has become spent or unspent, which makes the quota stale. REQUIRES: the quota is
  // current.
  bool update(Millis now);

  // When a budget will next become spent or unspent, if the queues go on as they are.
  std::optional<Millis> next_change() const;
  const BudgetUse& use() const { return restored_ ? *restored_ : use_; }
  // In thousandths of a GPU-hour, and rounded down to a thousandth of the budget so that it seldom
  // changes. Absent for a queue without a budget.
  std::optional<std::int64_t> used_by(const std::string& queue) const;

 private:
  struct Meter {
    QueueId queue;
    UseBudget budget;
  };

  void follow_queues();
  MilliGpu weighted_gpus(const UseBudget& budget, const Amounts& held) const;
  void charge_for_absence(Millis now);

  const Ledger* ledger_;
  Quota* quota_;
  std::uint64_t quota_generation_ = 0;
  std::map<std::string, Meter> meters_;  // Each has an account in `use_.queues`.
  BudgetUse use_;
  std::optional<BudgetUse> restored_;
  std::set<std::string> spent_;  // As the Quota was last told.
};

}  // namespace kerf
