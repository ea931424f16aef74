#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "scheduler/framework/plan.h"
#include "scheduler/gang/gang_tracker.h"
#include "scheduler/ledger/transaction.h"
#include "scheduler/preemption/disruption_budgets.h"
#include "scheduler/preemption/node_victims.h"

namespace kerf {

// The loss if a booking leaves; absent if it cannot be counted on to, as the ledger now is.
using DisruptionCostOf = std::function<std::optional<DisruptionCost>(NodeId, const Booking&)>;

// Pods that are tried as gone, in a transaction that is never committed. A gang loses its members
// above its size one by one, and beyond that goes whole, with its group.
class VictimSet {
 public:
  // One pod, or a whole group of gangs.
  struct Candidate {
    BookingRef at;
    bool whole = false;
  };

  struct Mark {
    std::size_t changes = 0;
    std::size_t taken = 0;
  };

  // Without `budgets`, none are heeded.
  VictimSet(Ledger& ledger, const GangTracker& gangs, DisruptionCostOf disruption_of,
            std::optional<DisruptionBudgets> budgets)
      : ledger_(&ledger),
        gangs_(&gangs),
        disruption_of_(std::move(disruption_of)),
        budgets_(std::move(budgets)),
        transaction_(ledger) {}

  Transaction& transaction() { return transaction_; }

  // Those whose leaving would make room for `pod`, the cheapest that it finds.
  std::optional<std::pair<std::vector<Candidate>, DisruptionCost>> cheapest_on(NodeId node,
                                                                               const Shape& pod);
  // Every one, cheapest first.
  std::vector<std::pair<Candidate, DisruptionCost>> all_on(NodeId node);

  // Takes it off the ledger, or returns false if a rule forbids that by now. It is then never
  // offered again.
  bool take(Candidate candidate);

  // Offers each one taken since `mark` to `put_back`, dearest first. What that does to the
  // transaction is undone if it returns false.
  void reprieve(Mark mark, const std::function<bool(std::span<const Victim>)>& put_back);

  Mark mark() const { return {transaction_.mark(), taken_.size()}; }
  void undo_to(Mark mark);

  std::vector<Victim> since(Mark mark) const;
  bool took_a_gang() const { return std::ranges::any_of(taken_, &Taken::whole); }

 private:
  struct GangSlack {
    int spare = 0;
    const GangTracker::Gang* first_of_group = nullptr;
  };

  struct Group {
    std::vector<BookingRef> members;
    std::optional<DisruptionCost> disruption;  // Absent if one of them has to stay.
  };

  struct Taken {
    std::vector<Victim> victims;
    DisruptionCost disruption;
    GangSlack* slack = nullptr;
    bool whole = false;
    bool is_back = false;
  };

  struct Offer {
    std::vector<VictimGroup> victim_groups;
    std::vector<GangSlack*> slacks;  // Of each that is one member above a gang's size; else null.
    std::vector<Candidate> candidates;
  };

  Offer offer_on(NodeId node, const std::set<GangSlack*>& only_whole);
  std::optional<DisruptionCost> disruption_alone(NodeId node, const Booking& booking);
  // Null for a pod that may go alone.
  GangSlack* slack_of(const Booking& booking);
  Group& group_of(const GangSlack& slack);
  void count(const Taken& taken, int sign);

  Ledger* ledger_;
  const GangTracker* gangs_;
  DisruptionCostOf disruption_of_;
  std::optional<DisruptionBudgets> budgets_;
  Transaction transaction_;
  std::vector<Taken> taken_;
  std::set<PodId> refused_;
  std::map<std::string_view, GangSlack> slacks_;
  std::map<std::string_view, Group> groups_;
};

}  // namespace kerf
