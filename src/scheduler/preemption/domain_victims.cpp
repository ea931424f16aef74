#include "scheduler/preemption/domain_victims.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <utility>

#include "base/containers.h"
#include "scheduler/filters/node_filter.h"
#include "scheduler/index/pod_selection.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

DisruptionCost total_disruption(const std::vector<Victim>& victims) {
  DisruptionCost sum;
  for (const Victim& victim : victims) sum += victim.disruption;
  return sum;
}

// Whether a node that fails a member of a gang may suit this one, although the two are alike. Each
// has its own volumes, and each member that is placed changes the counts for spread and affinity.
bool may_need_other_nodes(const Pod& member) {
  return !member.constraints->volume_claims.empty() ||
         has_one_sided_constraints(*member.constraints);
}

class DomainVictims {
 public:
  DomainVictims(const PlacementContext& context, const GangTracker& gangs, const Job& job,
                const VictimSearchRules& rules, const MembersToPlace& members,
                const NodeSet& domain, MemberLimits& limits)
      : context_(context),
        job_(&job),
        members_(&members),
        domain_(&domain),
        limits_(&limits),
        budget_(rules.progress != nullptr ? rules.progress->budget : nullptr),
        must_fit_limits_(rules.must_fit_queue_limits && context.quota->is_enabled()),
        victims_(*context.ledger, gangs, rules.disruption_of, rules.budgets),
        // Constraints on other pods make each search of a node costly, so such pods get fewer
        // searches.
        searches_left_((depends_on_other_pods(*members.pods.front().constraints) ? 20 : 100) +
                       (2 * std::ssize(members.pods))),
        misses_left_(32 + (2 * std::ssize(members.pods))),
        members_differ_by_node_(members.pods.size() > 1 &&
                                std::ranges::any_of(members.pods, may_need_other_nodes)) {}

  tl::expected<Plan, NoPlan> run() && {
    auto next_kind = members_->kinds.begin();
    for (std::size_t member = 0; member < members_->pods.size(); ++member) {
      if (next_kind != members_->kinds.end() && next_kind->first == member) {
        begin_kind(*next_kind++, member);
      } else if (limit_of(member) != limit_of(member - 1)) {
        begin_kind(*kind_, member);
      }
      if (const auto failure = assign(member)) {
        limits_->failed_member = member;
        return tl::unexpected(*failure);
      }
    }
    if (must_fit_limits_ && !free_quota()) return tl::unexpected(NoPlan::kImpossible);
    is_within_limits_ = must_fit_limits_;
    if (victims_.took_a_gang()) {
      move_into_emptied_room();
      for (const auto& [node, gpus] : emptied_room()) emptied_nodes_.push_back(node);
    }
    victims_.reprieve({}, std::bind_front(&DomainVictims::put_back, this));
    if (!still_satisfies_affinity()) return tl::unexpected(NoPlan::kImpossible);
    Plan plan{std::move(assignments_), victims_.since({})};
    plan.disruption = total_disruption(plan.victims);
    return plan;
  }

 private:
  // A node on which the current member would fit after evictions of this cost.
  struct CandidateNode {
    DisruptionCost disruption;
    Rank rank = 0;
    // Whether the cost includes victims that leave to satisfy a constraint.
    bool is_searched = false;

    auto operator<=>(const CandidateNode&) const = default;
  };
  using CheapestFirst =
      std::priority_queue<CandidateNode, std::vector<CandidateNode>, std::greater<>>;

  const NodeIndex& nodes() const { return context_.ledger->nodes(); }

  // Null if no group limits the member.
  const NodeSet* limit_of(std::size_t member) const {
    return limits_->of_member.empty() ? nullptr : &limits_->sets[limits_->of_member[member]];
  }

  bool may_move_to(std::size_t member, NodeId node) const {
    return limit_of(member) == nullptr || limit_of(member)->contains(nodes().rank_of(node));
  }

  void begin_kind(const MembersToPlace::Kind& kind, std::size_t member) {
    kind_ = &kind;
    usable_ = job_->may_stay_outside(members_->pods[kind.first]) ? nodes_outside(context_, *job_)
                                                                 : nodes().none();
    usable_ |= *domain_;
    usable_ &= kind.nodes;
    if (const NodeSet* limit = limit_of(member)) usable_ &= *limit;
    estimated_.emplace(*kind.estimates, usable_, members_->nodes_with_victims);
    reestimated_ = searched_ = {};
    passed_over_ = nodes().none();
    for (const Rank rank : changed_nodes_) reestimate(rank);
  }

  void reestimate(Rank rank) {
    const NodeId node = nodes().in_order()[rank];
    if (!usable_.contains(rank) || !fits(context_.ledger->empty_state(node), kind_->shape)) return;
    if (const auto choice = victims_.cheapest_on(node, kind_->shape)) {
      reestimated_.push({choice->second, rank});
    }
  }

  // Takes the cheapest candidate node. Once the searches are used up and some node is known to
  // work, it looks no further.
  std::optional<CandidateNode> next_candidate() {
    const auto take_from = [](CheapestFirst& candidates) {
      const CandidateNode first = candidates.top();
      candidates.pop();
      return first;
    };
    const bool is_searched_first =
        !searched_.empty() && (reestimated_.empty() || searched_.top() < reestimated_.top());
    if (searches_left_ <= 0 && !searched_.empty()) return take_from(searched_);
    CheapestFirst& known = is_searched_first ? searched_ : reestimated_;
    if (const VictimEstimates::Entry* entry = estimated_->peek()) {
      const CandidateNode next{entry->first, entry->second};
      if (known.empty() || next < known.top()) {
        estimated_->pop();
        return next;
      }
    }
    return known.empty() ? std::nullopt : std::optional(take_from(known));
  }

  // The nodes that have failed earlier members, and that this member's constraints allow.
  VictimEstimates::Cursor second_chances_for(std::size_t member) const {
    NodeSet allowed = passed_over_;
    if (!allowed.empty()) {
      const NodeFilter filter(context_.placer->cluster(), members_->pods[member]);
      if (const auto candidates = filter.volumes().problem() ? std::nullopt : filter.candidates()) {
        allowed &= *candidates;
      }
    }
    return {*kind_->estimates, std::move(allowed), nullptr};
  }

  std::optional<NoPlan> assign(std::size_t member) {
    VictimEstimates::Cursor second_chances = second_chances_for(member);
    while (true) {
      // One such node at a time is enough, since they come in the order of their cost.
      const VictimEstimates::Entry* returning = second_chances.peek();
      const bool has_returned_a_node = returning != nullptr;
      if (has_returned_a_node) {
        passed_over_.erase(returning->second);
        reestimate(returning->second);
        second_chances.pop();
      }
      const std::optional<CandidateNode> candidate_node = next_candidate();
      if (!candidate_node && has_returned_a_node) continue;
      if (!candidate_node) return NoPlan::kImpossible;
      const VictimSet::Mark mark = victims_.mark();
      if (try_node(member, *candidate_node, mark)) {
        std::set<Rank> changed{candidate_node->rank};
        for (const Victim& victim : victims_.since(mark)) {
          changed.insert(nodes().rank_of(victim.node));
        }
        for (const Rank rank : changed) reestimate(rank);
        changed_nodes_.merge(changed);
        return std::nullopt;
      }
      victims_.undo_to(mark);
      assignments_.resize(member);
      if (misses_left_ < 0 && !members_->has_exact_estimates) return NoPlan::kEstimatesTooLow;
      // Stopping is of use only if the next search will get further.
      if (has_exhausted_a_node_ && searched_.empty() && budget_ != nullptr && budget_->is_spent()) {
        return NoPlan::kCutOff;
      }
    }
  }

  // Tries to place the member on the candidate node. If the node turns out to cost more than was
  // estimated, it goes back among the candidates with its new cost.
  bool try_node(std::size_t member, CandidateNode candidate_node, VictimSet::Mark mark) {
    const Rank rank = candidate_node.rank;
    const NodeId node = nodes().in_order()[rank];
    const auto choice = victims_.cheapest_on(node, kind_->shape);
    if (choice && choice->second > candidate_node.disruption &&
        choice->second.is_nearly(candidate_node.disruption)) {
      candidate_node.disruption = choice->second;
      // Thousands of pods may have started in one second, so only a few such nodes are compared.
      if (near_ties_left_-- > 0) {
        reestimated_.push({choice->second, rank});
        return false;
      }
    }
    const bool is_a_miss = !choice || choice->second > candidate_node.disruption;
    if (is_a_miss && !changed_nodes_.contains(rank)) {
      kind_->estimates->mark_stale(rank);
      --misses_left_;
    }
    if (!choice) return false;
    const auto take = [this](VictimSet::Candidate one) { return victims_.take(one); };
    if (is_a_miss || !std::ranges::all_of(choice->first, take)) {
      reestimated_.push({choice->second, rank});
      return false;
    }
    if (book(member, node)) return true;

    // The member has room, so a constraint is in the way. Evicting further pods may satisfy it.
    if (!candidate_node.is_searched) --searches_left_;
    for (const auto& [candidate, disruption] : victims_.all_on(node)) victims_.take(candidate);
    await_repelled_pods(members_->pods[member], rank);
    if (!book(member, node)) {
      if (members_differ_by_node_) {
        passed_over_.insert(rank);
      } else if (members_->exhausted != nullptr && kind_->first == 0 &&
                 !changed_nodes_.contains(rank)) {
        members_->exhausted->insert(rank);
        has_exhausted_a_node_ = true;
      }
      return false;
    }
    has_searched_ = true;
    auto before = assignments_;  // Reprieving a victim may move earlier members to other GPUs.
    victims_.reprieve(mark, std::bind_front(&DomainVictims::put_back, this));
    const DisruptionCost disruption = total_disruption(victims_.since(mark));
    if (candidate_node.is_searched || disruption <= candidate_node.disruption) return true;
    searched_.push({disruption, rank, true});
    assignments_ = std::move(before);
    return false;
  }

  // A preemptor that has lost its nomination finds its victims terminating. Those that its
  // anti-affinity selects may be on other nodes of the domain, and it has to wait for them too.
  void await_repelled_pods(const Pod& member, Rank rank) {
    if (member.nominated_node != context_.ledger->node(nodes().in_order()[rank]).name) return;
    for (const PodAffinityTerm& term : member.constraints->affinity->pod_anti_affinity) {
      const TopologyLevel& level = nodes().level(term.topology_key);
      const std::optional<DomainId> domain = level.domain_of(rank);
      if (!domain) continue;
      std::vector<BookingRef> repelled;
      for (const Rank other : level[*domain].ranks()) {
        const NodeId node = nodes().in_order()[other];
        context_.ledger->work().add(1);
        for (const Booking& booking : context_.ledger->bookings(node)) {
          if (booking.state == BookingState::kTerminating &&
              selects_pod(term, *booking.constraints, *context_.object_store)) {
            repelled.push_back({node, booking.pod});
          }
        }
      }
      for (const BookingRef pod : repelled) victims_.take({pod});
    }
  }

  std::optional<Booking> booking_on(std::size_t member, NodeId node,
                                    GpuSet preferred_gpus = {}) const {
    const auto decision = context_.placer->place_on(members_->pods[member], node, preferred_gpus);
    if (!decision) return std::nullopt;
    Booking booking = booking_for(job_->required[member].id, members_->pods[member], *decision);
    booking.state = BookingState::kPlanned;
    return booking;
  }

  bool book(std::size_t member, NodeId node) {
    const auto booking = booking_on(member, node);
    if (!booking) return false;
    victims_.transaction().place(node, *booking);
    assignments_.emplace_back(node, *booking);
    return true;
  }

  // Whether members are planned on the victim's GPUs, and its node has too little free GPU for them
  // to move aside.
  bool is_surely_needed(const Victim& victim) const {
    GpuSet planned;
    for (const Booking& booking : context_.ledger->bookings(victim.node)) {
      if (booking.state != BookingState::kPlanned) continue;
      for (const GpuAllocation& allocation : booking.gpus) planned.insert(allocation.gpu);
    }
    MilliGpu taken;
    for (const GpuAllocation& allocation : victim.booking.gpus) {
      if (planned.contains(allocation.gpu) && allocation.compute == kWholeGpu) {
        taken += allocation.compute;
      }
    }
    return taken > context_.ledger->state(victim.node).free_gpu;
  }

  bool repels_beyond_its_node(const PodConstraints& pod) const {
    return std::ranges::any_of(pod.affinity->pod_anti_affinity,
                               [this](const PodAffinityTerm& term) {
                                 return !nodes().level(term.topology_key).is_per_node();
                               });
  }

  // Tries to reprieve `victims`: books them again, and checks that the members that were planned on
  // their nodes still find room. An anti-affinity may concern the members on other nodes too.
  bool put_back(std::span<const Victim> victims) {
    if (emptied_nodes_.empty() && victims.size() == 1 && is_surely_needed(victims.front())) {
      return false;
    }
    Transaction& transaction = victims_.transaction();
    std::set<NodeId> nodes;
    for (const Victim& victim : victims) nodes.insert(victim.node);
    const bool concerns_all =
        std::ranges::any_of(victims,
                            [this](const Victim& one) {
                              return repels_beyond_its_node(*one.booking.constraints);
                            }) ||
        std::ranges::any_of(members_->kinds, [this](const MembersToPlace::Kind& kind) {
          return repels_beyond_its_node(*members_->pods[kind.first].constraints);
        });
    std::vector<std::pair<std::size_t, PlannedBooking>> unbooked;
    for (std::size_t member = 0; member < assignments_.size(); ++member) {
      const NodeId node = assignments_[member].first;
      if (!concerns_all &&
          (node < *nodes.begin() || node > *nodes.rbegin() || !nodes.contains(node))) {
        continue;
      }
      unbooked.emplace_back(member, assignments_[member]);
      transaction.release(assignments_[member].second.pod, node);
    }
    for (const Victim& victim : victims) transaction.record(victim.node, victim.booking);
    const auto fits_again = [this](const auto& one) { return reassign(one.first); };
    if (std::ranges::all_of(unbooked, fits_again) &&
        !(is_within_limits_ &&
          context_.quota->blocker(job_->first().queue, cost_of_assignments()))) {
      return true;
    }
    for (auto& [member, assignment] : unbooked) assignments_[member] = std::move(assignment);
    return false;
  }

  // A victim that was taken for quota, or for a later member, may be the pod that an affinity
  // needed.
  bool still_satisfies_affinity() {
    const auto depends_on_others = [this](const MembersToPlace::Kind& kind) {
      return has_one_sided_constraints(*members_->pods[kind.first].constraints);
    };
    if (std::ranges::none_of(members_->kinds, depends_on_others)) return true;
    for (const auto& [node, booking] : assignments_) {
      victims_.transaction().release(booking.pod, node);
    }
    for (std::size_t member = 0; member < assignments_.size(); ++member) {
      if (!reassign(member)) return false;
    }
    return true;
  }

  bool reassign(std::size_t member) {
    auto& [node, booking] = assignments_[member];
    auto found = booking_on(member, node, gpus_of(booking.gpus));
    for (std::size_t i = 0; !found && i < emptied_nodes_.size(); ++i) {
      if (!may_move_to(member, emptied_nodes_[i])) continue;
      node = emptied_nodes_[i];
      found = booking_on(member, node);
    }
    if (found) victims_.transaction().place(node, booking = *found);
    return found.has_value();
  }

  Amounts cost_of_assignments() const {
    const CostModel& cost_model = context_.quota->cost_model();
    Amounts cost = cost_model.zero();
    for (const auto& [node, booking] : assignments_) add_to(cost, cost_model.of(node, booking));
    return cost;
  }

  bool free_quota() {
    const Quota& quota = *context_.quota;
    const Amounts cost = cost_of_assignments();
    auto blocker = quota.blocker(job_->first().queue, cost);
    if (!blocker) return true;
    std::vector<VictimSet::CostedCandidate> all;
    NodeSet holding_quota = nodes().none();
    quota.add_nodes_under(quota.has_non_lending_queue()
                              ? QueueTree::kRoot
                              : quota.tree()[job_->first().queue].path.back(),
                          holding_quota);

    for (const Rank rank : holding_quota.ranks()) {
      std::ranges::move(victims_.all_on(nodes().in_order()[rank]), std::back_inserter(all));
    }
    std::ranges::stable_sort(all, {}, &VictimSet::CostedCandidate::second);
    // Freeing quota for one resource may reveal a limit on another, which the victims that were
    // skipped could free. So the list is scanned until a pass takes no victim.
    for (bool took_any = true; blocker && std::exchange(took_any, false);) {
      for (const auto& [candidate, disruption] : all) {
        const Booking* booking = context_.ledger->find_booking(candidate.at.node, candidate.at.pod);
        if (booking == nullptr ||
            quota.cost_model().of(candidate.at.node, *booking)[blocker->key] == 0) {
          continue;
        }
        const bool is_under_it =
            blocker->queue == QueueTree::kRoot ||
            contains(quota.tree()[quota.queue_of(*booking)].path, blocker->queue);
        took_any |= is_under_it && victims_.take(candidate);
        blocker = quota.blocker(job_->first().queue, cost);
        if (!blocker) break;
      }
    }
    return !blocker;
  }

  std::map<NodeId, GpuSet> emptied_room() const {
    std::map<NodeId, GpuSet> emptied;

    for (const Victim& victim : victims_.since({})) {
      if (!domain_->contains(nodes().rank_of(victim.node))) continue;
      GpuSet& gpus = emptied[victim.node];
      for (const GpuAllocation& allocation : victim.booking.gpus) gpus.insert(allocation.gpu);
    }
    return emptied;
  }

  // Evicting a whole gang may free more room than was needed. Moving members into that room leaves
  // the room that was already free to other pods.
  void move_into_emptied_room() {
    if (has_searched_ || must_fit_limits_ || !limits_->of_member.empty()) return;
    const std::map<NodeId, GpuSet> emptied = emptied_room();
    auto target = emptied.begin();
    for (std::size_t member = 0; member < assignments_.size(); ++member) {
      auto& [node, booking] = assignments_[member];
      if (emptied.contains(node) && emptied.at(node).includes(gpus_of(booking.gpus))) continue;
      if (member > 0 && members_->pods[member].request != members_->pods[member - 1].request) {
        target = emptied.begin();
      }
      victims_.transaction().release(booking.pod, node);
      for (; target != emptied.end(); ++target) {
        auto moved = booking_on(member, target->first, target->second);
        if (!moved || !target->second.includes(gpus_of(moved->gpus))) continue;
        assignments_[member] = {target->first, std::move(*moved)};
        break;
      }
      // A member that stays gets its old booking back. That uses record(), because a gang member
      // that shares its ResourceClaim may hold the claim's GPUs by now.
      victims_.transaction().record(node, booking);
    }
  }

  PlacementContext context_;
  const Job* job_;
  const MembersToPlace* members_;
  const NodeSet* domain_;
  MemberLimits* limits_;
  const WorkBudget* budget_;
  bool must_fit_limits_;
  VictimSet victims_;
  std::int64_t searches_left_;
  std::int64_t misses_left_;  // How many more estimates may turn out too low.
  std::int64_t near_ties_left_ = 16;
  bool members_differ_by_node_;  // See may_need_other_nodes().
  std::vector<PlannedBooking> assignments_;
  std::set<Rank> changed_nodes_;  // The nodes that have gained a member or lost a victim.

  bool has_searched_ = false;
  bool has_exhausted_a_node_ = false;
  bool is_within_limits_ = false;  // The plan is within quota, and reprieves must keep it so.
  // Nodes that a member may move to so that a victim can be reprieved.
  std::vector<NodeId> emptied_nodes_;

  // The rest describes the kind of member that is being placed. Its candidate nodes are those that
  // have not been looked at yet, those whose cost this search has worked out, and those that are
  // known to work.
  const MembersToPlace::Kind* kind_ = nullptr;
  NodeSet usable_;  // The nodes that it might use in this domain.
  std::optional<VictimEstimates::Cursor> estimated_;
  CheapestFirst reestimated_;
  CheapestFirst searched_;
  NodeSet passed_over_;  // The nodes that have failed a member, and may suit a later one.
};

}  // namespace

tl::expected<Plan, NoPlan> find_victims_in(const PlacementContext& context,
                                           const GangTracker& gangs, const Job& job,
                                           const VictimSearchRules& rules,
                                           const MembersToPlace& members, const NodeSet& domain,
                                           MemberLimits& limits) {
  return DomainVictims(context, gangs, job, rules, members, domain, limits).run();
}

}  // namespace kerf
