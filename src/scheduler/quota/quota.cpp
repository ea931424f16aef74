#include "scheduler/quota/quota.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/dra/devices/min_gpu_demand.h"

namespace kerf {

Quota::Quota(Ledger& ledger, const ObjectStore& object_store)
    : ledger_(&ledger), tree_(object_store) {
  ledger.set_observer(this);
}

void Quota::refresh(std::span<const OrphanedPod> orphaned_pods) {
  if (std::exchange(tree_is_stale_, false)) tree_.rebuild();
  has_non_lending_queue_ =
      std::ranges::any_of(tree_.top_down(), [this](QueueId id) { return !tree_[id].spec.lends; });
  cost_model_.emplace(*ledger_, keys_named_in(tree_));
  entitlements_ = entitlements_in(tree_, *cost_model_);
  const Amounts zero = cost_model_->zero();
  sums_.assign(tree_.id_limit(), {{zero, zero}, {zero, zero}, zero, zero, zero});
  for (const QueueId id : std::views::reverse(tree_.top_down())) {
    for (const QueueId child : tree_[id].children) {
      for (std::size_t key = 0; key < zero.size(); ++key) {
        sums_[id.index()].all.unlent_below[key] += unlent_of(&Sums::all, child, key);
      }
    }
    sums_[id.index()].lasting = sums_[id.index()].all;
  }
  fair_shares_.clear();
  counted_layout_ = ledger_->layout_version();
  ++generation_;

  ledger_->for_each_node([this](NodeId node) {
    for (const Booking& booking : ledger_->bookings(node)) count(node, booking, 1);
  });
  if (!is_enabled()) return;
  for (const auto& [given, constraints] : orphaned_pods) {
    // The request of an assumed pod leaves out the claims that were allocated before.
    const Request request = with_gpus_of(*given, constraints->resource_claims);
    charge(queue_of(*constraints),
           cost_model_->least(request, ledger_->shape_of(request), *constraints), *constraints,
           constraints->scheduling->reservation ? BookingState::kReserved : BookingState::kRunning,
           1);
  }
}

void Quota::count(NodeId node, const Booking& booking, int sign) {
  if (!is_current() || booking.pod == Booking::kUnknownPods ||
      booking.state == BookingState::kBackfillReserved || booking.state == BookingState::kPlanned) {
    return;
  }
  const QueueId id = is_enabled() ? queue_of(booking) : QueueTree::kUnqueued;
  if (booking.is_a_pod()) {
    auto& by_priority = sums_[id.index()].pods_by_priority;
    std::int64_t& pods = by_priority[booking.priority];
    pods += sign;
    if (pods == 0) by_priority.erase(booking.priority);
  }
  if (is_enabled()) {
    charge(id, cost_model_->of(node, booking), *booking.constraints, booking.state, sign);
    count_on_node(id, node, sign);
  }
}

void Quota::count_on_node(QueueId id, NodeId node, int sign) {
  Sums& sums = sums_[id.index()];
  if (!sums.nodes) sums.nodes = ledger_->nodes().none();
  int& bookings = sums.bookings_by_node[node];
  bookings += sign;
  if (bookings > 0) {
    sums.nodes->insert(ledger_->nodes().rank_of(node));
    return;
  }
  sums.nodes->erase(ledger_->nodes().rank_of(node));
  sums.bookings_by_node.erase(node);
}

void Quota::charge(QueueId id, const Amounts& cost, const PodConstraints& constraints,
                   BookingState booking_state, int sign) {
  add(&Sums::all, id, cost, sign);
  if (booking_state == BookingState::kReserved ||
      (booking_state == BookingState::kRunning &&
       constraints.scheduling->lifespan != Lifespan::kEnds)) {
    add(&Sums::lasting, id, cost, sign);
  }
  if (booking_state == BookingState::kRunning && is_never_preempted(constraints, id)) {
    add_to(sums_[id.index()].non_preemptible, cost, sign);
  }
  Amounts keys = cost;
  for (WideInt& amount : keys) amount = amount != 0 ? 1 : 0;
  ledger_->work().add(2 * tree_[id].path.size());
  const auto note = [&](QueueId one) {
    Sums& sums = sums_[one.index()];
    auto& combinations = sums.key_combinations;
    auto known = std::ranges::find(combinations, keys, &std::pair<Amounts, std::int64_t>::first);
    if (known == combinations.end()) known = combinations.emplace(known, keys, 0);
    known->second += sign;
    changes_.note(one);
    if (booking_state == BookingState::kTerminating) add_to(sums.terminating, cost, sign);
    if (booking_state == BookingState::kNominated) add_to(sums.nominated, cost, sign);
    if (booking_state < BookingState::kReserved) sums.pods += sign;
    ++sums.version;
  };
  std::ranges::for_each(tree_[id].path, note);
  note(QueueTree::kRoot);
}

void Quota::add(Tally Sums::* tally, QueueId id, const Amounts& cost, int sign) {
  for (std::size_t key = 0; key < cost.size(); ++key) {
    if (cost[key] == 0) continue;
    WideInt more_unlent = 0;
    const auto add_to_one = [&](QueueId one) {
      const WideInt unlent_before = unlent_of(tally, one, key);
      (sums_[one.index()].*tally).held[key] += cost[key] * sign;
      (sums_[one.index()].*tally).unlent_below[key] += more_unlent;
      more_unlent = unlent_of(tally, one, key) - unlent_before;
    };
    std::ranges::for_each(tree_[id].path, add_to_one);
    add_to_one(QueueTree::kRoot);
  }
}

WideInt Quota::unlent_of(Tally Sums::* tally, QueueId id, std::size_t key) const {
  const Tally& own = sums_[id.index()].*tally;
  if (tree_[id].spec.lends) return own.unlent_below[key];
  return std::max(own.unlent_below[key], entitlements_[id.index()].guarantee[key] - own.held[key]);
}

Amounts Quota::used(QueueId id) const {
  Amounts amounts = sums_[id.index()].all.held;
  add_to(amounts, sums_[id.index()].nominated, -1);
  return amounts;
}

Amounts Quota::committed(QueueId id) const {
  Amounts amounts = sums_[id.index()].all.held;
  add_to(amounts, sums_[id.index()].terminating, -1);
  return amounts;
}

std::optional<Quota::Blocker> Quota::blocker(Tally Sums::* tally, QueueId id,
                                             const Amounts& cost) const {
  std::optional<Blocker> at_the_root;
  for (std::size_t key = 0; key < cost.size(); ++key) {
    if (cost[key] == 0) continue;
    // What a queue takes of its own unlent guarantee is already counted in its ancestors.
    WideInt more = cost[key];
    for (const QueueId one : tree_[id].path) {
      const Tally& own = sums_[one.index()].*tally;
      const WideInt limit = entitlements_[one.index()].limit[key];
      if (own.held[key] + cost[key] > limit ||
          (more > 0 && own.held[key] + own.unlent_below[key] + more > limit)) {
        return Blocker{one, key};
      }
      more -= std::min(more, unlent_of(tally, one, key) - own.unlent_below[key]);
    }
    const Tally& all = sums_[QueueTree::kRoot.index()].*tally;
    if (more > 0 && all.unlent_below[key] > 0 &&
        all.held[key] + all.unlent_below[key] + more > cost_model_->capacity()[key]) {
      at_the_root = {QueueTree::kRoot, key};
    }
  }
  return at_the_root;
}

bool Quota::is_below_limits(QueueId id, const Amounts& cost) const {
  return std::ranges::all_of(tree_[id].path, [&](QueueId one) {
    return std::ranges::equal(cost, entitlements_[one.index()].limit, std::less_equal());
  });
}

bool Quota::set_fair_shares(std::vector<FairShare> shares) {
  if (shares == fair_shares_) return false;
  for (std::size_t id = 0; id < shares.size(); ++id) {
    if (fair_shares_.empty() || fair_shares_[id] != shares[id]) changes_.note(QueueId(id));
  }
  fair_shares_ = std::move(shares);
  return true;
}

bool Quota::is_below_fair_share(QueueId id, const Amounts& cost) const {
  return !fair_shares_.empty() &&
         std::ranges::any_of(cost_model_->vendor_keys(), [&](std::size_t key) {
           return (cost[key] > 0 || cost_model_->gpus_in(cost) == 0) &&
                  committed(id)[key] < fair_shares_[id.index()].claimable[key];
         });
}

bool Quota::is_above_fair_share(QueueId id, const Amounts& cost) const {
  return !fair_shares_.empty() &&
         std::ranges::any_of(cost_model_->vendor_keys(), [&](std::size_t key) {
           return (cost[key] > 0 || cost_model_->gpus_in(cost) == 0) &&
                  staying(id)[key] > fair_shares_[id.index()].kept[key];
         });
}

void Quota::set_spent_budgets(std::set<std::string> names) {
  tree_.set_spent_budgets(std::move(names));
  invalidate_queues();
}

bool Quota::has_idle_guarantee(QueueId id) const {
  return std::ranges::any_of(tree_[id].path, [this](QueueId one) {
    return is_below_fair_share(one, cost_model_->zero()) ||
           !std::ranges::equal(committed(one), entitlements_[one.index()].guarantee,
                               std::greater_equal());
  });
}

Refusal Quota::explain(Blocker blocker) const {
  if (blocker.queue == QueueTree::kRoot) {
    return Refusal::of(
        Reason::kGuaranteedToOthers,
        "The cluster is full: all that is free is guaranteed to queues that do not lend.");
  }
  const auto limit =
      static_cast<std::int64_t>(entitlements_[blocker.queue.index()].limit[blocker.key]);
  return Refusal::of(Reason::kQueueAtLimit,
                     fmt::format("The queue {} would exceed its limit of {}.",
                                 in_quotes(tree_[blocker.queue].name),
                                 describe(cost_model_->keys()[blocker.key], limit)));
}

bool Quota::is_within(QueueId id, const Amounts& total, const Amounts& cost) const {
  const Entitlement& entitlement = entitlements_[id.index()];
  bool is_covered = false;
  for (std::size_t key = 0; key < cost.size(); ++key) {
    if (cost[key] == 0 || !entitlement.is_guaranteed[key]) continue;
    if (total[key] > entitlement.guarantee[key]) return false;
    // A guarantee of CPU gives no right to a GPU.
    is_covered |= cost_model_->keys()[key].is_gpu() || cost_model_->gpus_in(cost) == 0;
  }
  return is_covered;
}

bool Quota::is_never_preempted(const PodConstraints& pod, QueueId id) {
  const Preemptibility own = pod.scheduling->preemptibility;
  return own == Preemptibility::kNever ||
         (own == Preemptibility::kNeverInAQueue && id != QueueTree::kUnqueued);
}

bool Quota::has_guarantee_for_non_preemptible(QueueId id, const Amounts& cost) const {
  const std::vector<bool>& is_guaranteed = entitlements_[id.index()].is_guaranteed;
  bool uses_a_guarantee = false;
  for (std::size_t key = 0; key < cost.size(); ++key) {
    uses_a_guarantee |= cost[key] > 0 && is_guaranteed[key];
  }
  // A launcher needs no guarantee of CPU in a queue that only has one of GPUs.
  if (!uses_a_guarantee) return cost_model_->gpus_in(cost) == 0 && id != QueueTree::kUnqueued;
  Amounts total = sums_[id.index()].non_preemptible;
  add_to(total, cost);
  return is_within(id, total, cost);
}

Quota::ReclaimRights Quota::guarantees_covering(QueueId id, const Amounts& cost) const {
  ReclaimRights guarantees = 0;
  const std::vector<QueueId>& path = tree_[id].path;
  for (std::size_t level = 0; level < path.size(); ++level) {
    Amounts total = committed(path[level]);
    add_to(total, cost);
    if (is_within(path[level], total, cost)) guarantees |= 1U << level;
  }
  return guarantees;
}

Quota::ReclaimRights Quota::rights_of(QueueId id, const Amounts& cost) const {
  ReclaimRights rights = guarantees_covering(id, cost);
  if (cost_model_->gpus_in(cost) == 0 || tree_[id].is_over_budget) return rights;
  if (tree_.has_spent_budgets()) rights |= kFromSpentQueues;
  const std::vector<QueueId>& path = tree_[id].path;
  for (std::size_t level = 0; level < path.size() && !fair_shares_.empty(); ++level) {
    const auto is_claimable = [&](std::size_t key) {
      return cost[key] == 0 || committed(path[level])[key] + cost[key] <=
                                   fair_shares_[path[level].index()].claimable[key];
    };
    if (std::ranges::all_of(cost_model_->vendor_keys(), is_claimable)) {
      rights |= ReclaimRights{1} << (QueueTree::kMaxDepth + level);
    }
  }
  return rights;
}

bool Quota::may_reclaim(QueueId claimant, ReclaimRights rights, QueueId victim,
                        const Amounts& cost) const {
  if ((rights & kFromSpentQueues) != 0 && tree_[victim].is_over_budget) return true;
  const std::vector<QueueId>& ours = tree_[claimant].path;
  const std::vector<QueueId>& theirs = tree_[victim].path;
  const auto [our_top, their_top] =
      std::mismatch(ours.rbegin(), ours.rend(), theirs.rbegin(), theirs.rend());
  if (our_top == ours.rend()) return false;
  const ReclaimRights at_level = rights >> (ours.rend() - our_top - 1);
  const bool by_guarantee = (at_level & 1U) != 0;
  if (!by_guarantee && ((at_level >> QueueTree::kMaxDepth) & 1U) == 0) return false;
  return std::all_of(their_top, theirs.rend(), [&](QueueId one) {
    return (by_guarantee || is_above_fair_share(one, cost)) && !is_within(one, staying(one), cost);
  });
}

bool Quota::reclaims_by_guarantee(QueueId claimant, ReclaimRights rights, QueueId victim) const {
  const std::vector<QueueId>& ours = tree_[claimant].path;
  const std::vector<QueueId>& theirs = tree_[victim].path;
  const auto our_top =
      std::mismatch(ours.rbegin(), ours.rend(), theirs.rbegin(), theirs.rend()).first;
  return our_top != ours.rend() && ((rights >> (ours.rend() - our_top - 1)) & 1U) != 0;
}

Amounts Quota::staying(QueueId id) const {
  Amounts amounts = used(id);
  add_to(amounts, sums_[id.index()].terminating, -1);
  return amounts;
}

// The guarantee of a parent does not protect the parent's own pods from its children.
bool Quota::is_reclaimable(QueueId victim, const Amounts& cost) const {
  return !tree_[victim].children.empty() || !is_within(victim, staying(victim), cost);
}

std::vector<bool> Quota::excess_of(QueueId id) const {
  const Amounts held = staying(id);
  std::vector<bool> excess(held.size());
  for (std::size_t key = 0; key < held.size(); ++key) {
    excess[key] = held[key] > entitlements_[id.index()].guarantee[key];
  }
  for (const std::size_t key : cost_model_->vendor_keys()) {
    excess.push_back(!fair_shares_.empty() && held[key] > fair_shares_[id.index()].kept[key]);
  }
  return excess;
}

void Quota::add_nodes_of(QueueId id, NodeSet& nodes) const {
  ledger_->work().add(1);
  const Sums& sums = sums_[id.index()];
  if (!sums.bookings_by_node.empty()) nodes |= *sums.nodes;
}

void Quota::add_nodes_under(QueueId id, NodeSet& nodes) const {
  add_nodes_of(id, nodes);
  for (const QueueId child : tree_[id].children) add_nodes_under(child, nodes);
}

void Quota::add_nodes_beyond_guarantee(QueueId id, NodeSet& nodes) const {
  const Amounts held = staying(id);
  const auto is_protected = [&](const auto& combination) {
    return combination.second == 0 || is_within(id, held, combination.first);
  };
  if (std::ranges::all_of(sums_[id.index()].key_combinations, is_protected)) return;
  add_nodes_of(id, nodes);
  for (const QueueId child : tree_[id].children) add_nodes_beyond_guarantee(child, nodes);
}

void Quota::add_nodes_to_reclaim(QueueId claimant, ReclaimRights rights, NodeSet& nodes) const {
  const std::vector<QueueId>& path = tree_[claimant].path;
  for (std::size_t level = 0; level < path.size(); ++level) {
    const bool by_guarantee = ((rights >> level) & 1U) != 0;
    if (!by_guarantee && ((rights >> (QueueTree::kMaxDepth + level)) & 1U) == 0) continue;
    const QueueId parent = level + 1 < path.size() ? path[level + 1] : QueueTree::kRoot;
    add_nodes_of(parent, nodes);
    for (const QueueId sibling : tree_[parent].children) {
      if (sibling != path[level] &&
          (by_guarantee || is_above_fair_share(sibling, cost_model_->zero()))) {
        add_nodes_beyond_guarantee(sibling, nodes);
      }
    }
  }
  if ((rights & kFromSpentQueues) == 0) return;
  for (const QueueId id : tree_.top_down()) {
    if (tree_[id].is_over_budget) add_nodes_of(id, nodes);
  }
}

bool Quota::has_pod_below(QueueId id, std::int32_t priority) const {
  const auto& by_priority = sums_[id.index()].pods_by_priority;
  return !by_priority.empty() && by_priority.begin()->first < priority;
}

}  // namespace kerf
