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

// Returns the cost of making a booking leave, or nothing if it may not be a victim as the ledger
// now is.
using DisruptionCostOf = std::function<std::optional<DisruptionCost>(NodeId, const Booking&)>;

// The victims that a search has chosen so far. They are taken off the ledger in a transaction that
// is never committed. Members that a gang can spare can be victims one by one, or with the subgroup
// that they leave incomplete. Beyond that the gang is a victim as a whole, together with its group.
class VictimSet {
 public:
  // A possible victim: the pod `at`, or if `whole` is set, its gang and that gang's group.
  struct Candidate {
    BookingRef at;
    bool whole = false;
  };

  using CostedCandidate = std::pair<Candidate, DisruptionCost>;

  struct Mark {
    std::size_t changes = 0;
    std::size_t taken = 0;
  };

  // Without `budgets`, disruption budgets are ignored.
  VictimSet(Ledger& ledger, const GangTracker& gangs, DisruptionCostOf disruption_of,
            std::optional<DisruptionBudgets> budgets)
      : ledger_(&ledger),
        gangs_(&gangs),
        disruption_of_(std::move(disruption_of)),
        budgets_(std::move(budgets)),
        transaction_(ledger) {}

  Transaction& transaction() { return transaction_; }

  // The cheapest candidates found on the node whose eviction would make room for `pod`, and their
  // cost. Absent if there are none.
  std::optional<std::pair<std::vector<Candidate>, DisruptionCost>> cheapest_on(NodeId node,
                                                                               const Shape& pod);
  // All candidates on the node, the cheapest first.
  std::vector<CostedCandidate> all_on(NodeId node);

  // Makes the candidate a victim and takes it off the ledger. Returns false if a budget or another
  // rule forbids that by now, and the candidate is then never returned again.
  bool take(Candidate candidate);

  // Calls `put_back` for each victim taken since `mark`, the costliest first. If it returns true,
  // the victim is reprieved. If it returns false, its changes to the transaction are undone.
  void reprieve(Mark mark, const std::function<bool(std::span<const Victim>)>& put_back);

  Mark mark() const { return {transaction_.mark(), taken_.size()}; }
  void undo_to(Mark mark);

  // The victims that were taken since `mark` and have not been reprieved.
  std::vector<Victim> since(Mark mark) const;
  bool took_a_gang() const { return std::ranges::any_of(taken_, &Taken::whole); }

 private:
  // Tells which members a gang can lose and still be complete.
  struct GangSlack {
    const GangTracker::Gang* gang = nullptr;
    const GangTracker::Gang* first_of_group = nullptr;
    GangTree staying;  // It counts the placed members that have not been taken one by one.

    bool can_spare(const Booking& member);
  };

  struct Group {
    std::vector<BookingRef> members;
    std::optional<DisruptionCost> disruption;  // Absent if any member may not be a victim.
  };

  struct Taken {
    std::vector<Victim> victims;
    DisruptionCost disruption;
    GangSlack* slack = nullptr;
    bool whole = false;
    bool is_reprieved = false;
  };

  // The possible victims on one node, as three parallel lists sorted by cost.
  struct NodeCandidates {
    std::vector<VictimGroup> victim_groups;
    // Null unless the victim is a single member that its gang can spare.
    std::vector<GangSlack*> slacks;
    std::vector<Candidate> candidates;
  };

  NodeCandidates candidates_on(NodeId node, const std::set<GangSlack*>& only_whole);
  std::optional<DisruptionCost> disruption_alone(NodeId node, const Booking& booking);
  // Returns null for a pod that can be evicted regardless of any gang.
  GangSlack* slack_of(const Booking& booking);
  Group& group_of(const GangSlack& slack);
  // The member, and the other members of a subgroup that would be incomplete without it.
  std::vector<BookingRef> with_its_subgroup(BookingRef member, GangSlack& slack) const;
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
