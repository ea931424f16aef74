#include "scheduler/preemption/victim_estimates.h"

#include <algorithm>
#include <functional>

namespace kerf {
namespace {

// Up to this many nodes are quicker to sort than to find among all estimates.
constexpr std::size_t kNodesSortedApart = 64;

}  // namespace

VictimEstimates::VictimEstimates(const Ledger& ledger, const Request& request)
    : ledger_(&ledger),
      shape_(ledger.shape_of(request)),
      seen_(ledger.changes().version()),
      stale_(ledger.nodes().all()) {}

bool VictimEstimates::refresh(const NodeSet& nodes, VictimSet& victims, const WorkBudget* budget) {
  const NodeIndex& index = ledger_->nodes();
  ledger_->changes().catch_up(seen_, [&](NodeId node) { stale_.insert(index.rank_of(node)); });
  for (const Rank rank : (stale_ & nodes).ranks()) {
    if (budget != nullptr && budget->is_spent()) return false;
    stale_.erase(rank);
    if (const auto old = by_rank_.extract(rank)) cheapest_first_.erase({old.mapped(), rank});
    const NodeId node = index.in_order()[rank];
    const auto choice =
        fits(ledger_->empty_state(node), shape_) ? victims.cheapest_on(node, shape_) : std::nullopt;
    if (!choice) continue;
    by_rank_.emplace(rank, choice->second);
    cheapest_first_.emplace(choice->second, rank);
  }
  return true;
}

VictimEstimates::Cursor::Cursor(const VictimEstimates& estimates, NodeSet nodes,
                                const NodeSet* with_victims)
    : nodes_(std::move(nodes)),
      with_victims_(with_victims),
      next_(estimates.cheapest_first_.begin()),
      end_(estimates.cheapest_first_.end()) {
  if (!nodes_.has_at_most(kNodesSortedApart)) return;
  next_ = end_;
  for (const Rank rank : nodes_.ranks()) {
    const DisruptionCost* cost = estimates.of(rank);
    if (cost != nullptr && is_listed({*cost, rank})) few_.emplace_back(*cost, rank);
  }
  std::ranges::sort(few_, std::greater());
}

bool VictimEstimates::Cursor::is_listed(const Entry& entry) const {
  const auto& [cost, rank] = entry;
  return nodes_.contains(rank) &&
         (cost.pods == 0 || with_victims_ == nullptr || with_victims_->contains(rank));
}

const VictimEstimates::Entry* VictimEstimates::Cursor::peek() {
  if (!few_.empty()) return &few_.back();
  while (next_ != end_ && !is_listed(*next_)) ++next_;
  return next_ != end_ ? &*next_ : nullptr;
}

void VictimEstimates::Cursor::pop() {
  if (few_.empty()) {
    ++next_;
  } else {
    few_.pop_back();
  }
}

}  // namespace kerf
