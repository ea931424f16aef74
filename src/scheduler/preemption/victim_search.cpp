#include "scheduler/preemption/victim_search.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <set>

#include <absl/container/flat_hash_map.h>

#include "base/containers.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/queue/event_relevance.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

DisruptionCost total_disruption(const std::vector<Victim>& victims) {
  DisruptionCost sum;
  for (const Victim& victim : victims) sum += victim.disruption;
  return sum;
}

// One attempt to find victims for a job within one DomainChoice.
class VictimSearch {
 public:
  VictimSearch(const PlacementContext& context, const GangTracker& gangs, const Job& job,
               const VictimSearchRules& rules, std::span<const NodeId> nodes,
               const std::vector<std::string>& models)
      : context_(context),
        job_(&job),
        must_fit_limits_(rules.must_fit_queue_limits && context.quota->is_enabled()),
        nodes_(nodes),
        victims_(*context.ledger, gangs, rules.disruption_of, rules.budgets) {
    for (const JobMember& member : job.required) {
      pods_.push_back(restricted_to_models(*member.pod, models));
    }
    // Constraints on other pods make each search of a node costly, so such pods get fewer searches.
    searches_left_ =
        (depends_on_other_pods(*pods_.front().constraints) ? 20 : 100) + (2 * pods_.size());
  }

  std::optional<Plan> run() && {
    for (std::size_t member = 0; member < pods_.size(); ++member) {
      if (!assign(member)) return std::nullopt;
    }
    if (must_fit_limits_ && !free_quota()) return std::nullopt;
    is_within_limits_ = must_fit_limits_;
    if (victims_.took_a_gang()) {
      move_into_emptied_room();
      for (const auto& [node, gpus] : emptied_room()) emptied_nodes_.push_back(node);
    }
    victims_.reprieve({}, std::bind_front(&VictimSearch::put_back, this));
    Plan plan{std::move(assignments_), victims_.since({})};
    plan.disruption = total_disruption(plan.victims);
    return plan;
  }

 private:
  // A node on which the current member would fit after evictions of this cost.
  struct CandidateNode {
    DisruptionCost disruption;
    std::size_t position = 0;  // The node's position in `nodes_`.
    // Whether the cost includes victims that leave to satisfy a constraint.
    bool is_searched = false;

    auto operator<=>(const CandidateNode&) const = default;
  };

  void estimate(std::size_t position) {
    if (const auto choice = victims_.cheapest_on(nodes_[position], shape_)) {
      candidate_nodes_.push({choice->second, position});
    }
  }

  void estimate_all_for(const Pod& pod) {
    shape_ = context_.placer->index().shape_of(pod.request);
    candidate_nodes_ = {};
    positions_.clear();
    for (std::size_t position = 0; position < nodes_.size(); ++position) {
      const NodeId node = nodes_[position];
      if (fits(context_.ledger->empty_state(node), shape_) &&
          selects_node(*pod.constraints->affinity, context_.ledger->node(node))) {
        if (pods_.size() > 1) positions_[node] = position;
        estimate(position);
      }
    }
  }

  bool assign(std::size_t member) {
    const Pod& pod = pods_[member];
    if (member == 0 || !are_alike(pod, pods_[member - 1])) estimate_all_for(pod);
    while (!candidate_nodes_.empty()) {
      const CandidateNode candidate_node = candidate_nodes_.top();
      candidate_nodes_.pop();
      const VictimSet::Mark mark = victims_.mark();
      if (!try_node(member, candidate_node, mark)) {
        victims_.undo_to(mark);
        assignments_.resize(member);
        continue;
      }
      std::set<NodeId> changed{nodes_[candidate_node.position]};
      for (const Victim& victim : victims_.since(mark)) changed.insert(victim.node);
      for (const NodeId node : changed) {
        if (const std::size_t* position = find_or_null(positions_, node)) estimate(*position);
      }
      return true;
    }
    return false;
  }

  // Tries to place the member on the candidate node. If the node turns out to cost more than was
  // estimated, it goes back among the candidates with its new cost.
  bool try_node(std::size_t member, CandidateNode candidate_node, VictimSet::Mark mark) {
    if (!candidate_node.is_searched && searches_left_ == 0) return false;
    const NodeId node = nodes_[candidate_node.position];
    const auto choice = victims_.cheapest_on(node, shape_);
    if (!choice) return false;
    const auto take = [this](VictimSet::Candidate one) { return victims_.take(one); };
    if (choice->second > candidate_node.disruption || !std::ranges::all_of(choice->first, take)) {
      candidate_nodes_.push({choice->second, candidate_node.position});
      return false;
    }
    if (book(member, node)) return true;

    // The member has room, so a constraint is in the way. Evicting further pods may satisfy it.
    if (!candidate_node.is_searched) --searches_left_;
    for (const auto& [candidate, disruption] : victims_.all_on(node)) victims_.take(candidate);
    if (!book(member, node)) return false;
    has_searched_ = true;
    auto before = assignments_;  // Reprieving a victim may move earlier members to other GPUs.
    victims_.reprieve(mark, std::bind_front(&VictimSearch::put_back, this));
    const DisruptionCost disruption = total_disruption(victims_.since(mark));
    if (candidate_node.is_searched || disruption <= candidate_node.disruption) return true;
    candidate_nodes_.push({disruption, candidate_node.position, true});
    assignments_ = std::move(before);
    return false;
  }

  std::optional<Booking> booking_on(std::size_t member, NodeId node,
                                    GpuSet preferred_gpus = {}) const {
    const auto decision = context_.placer->place_on(pods_[member], node, preferred_gpus);
    if (!decision) return std::nullopt;
    Booking booking = booking_for(job_->required[member].id, pods_[member], *decision);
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

  // Tries to reprieve `victims`: books them again, and checks that the members that were planned on
  // their nodes still find room.
  bool put_back(std::span<const Victim> victims) {
    if (emptied_nodes_.empty() && victims.size() == 1 && is_surely_needed(victims.front())) {
      return false;
    }
    Transaction& transaction = victims_.transaction();
    std::set<NodeId> nodes;
    for (const Victim& victim : victims) nodes.insert(victim.node);
    std::vector<std::pair<std::size_t, PlannedBooking>> unbooked;
    for (std::size_t member = 0; member < assignments_.size(); ++member) {
      const NodeId node = assignments_[member].first;
      if (node < *nodes.begin() || node > *nodes.rbegin() || !nodes.contains(node)) continue;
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

  bool reassign(std::size_t member) {
    auto& [node, booking] = assignments_[member];
    auto found = booking_on(member, node, gpus_of(booking.gpus));
    for (std::size_t i = 0; !found && i < emptied_nodes_.size(); ++i) {
      found = booking_on(member, node = emptied_nodes_[i]);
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
    for (const NodeId node : context_.placer->index().nodes()) {
      std::ranges::move(victims_.all_on(node), std::back_inserter(all));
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
    const std::set<NodeId> in_domain(nodes_.begin(), nodes_.end());
    for (const Victim& victim : victims_.since({})) {
      if (!in_domain.contains(victim.node)) continue;
      GpuSet& gpus = emptied[victim.node];
      for (const GpuAllocation& allocation : victim.booking.gpus) gpus.insert(allocation.gpu);
    }
    return emptied;
  }

  // Evicting a whole gang may free more room than was needed. Moving members into that room leaves
  // the room that was already free to other pods.
  void move_into_emptied_room() {
    if (has_searched_ || must_fit_limits_) return;
    const std::map<NodeId, GpuSet> emptied = emptied_room();
    auto target = emptied.begin();
    for (std::size_t member = 0; member < assignments_.size(); ++member) {
      auto& [node, booking] = assignments_[member];
      if (emptied.contains(node) && emptied.at(node).includes(gpus_of(booking.gpus))) continue;
      if (member > 0 && pods_[member].request != pods_[member - 1].request) {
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
  bool must_fit_limits_;
  std::span<const NodeId> nodes_;
  VictimSet victims_;
  std::vector<Pod> pods_;  // The job's required members, restricted to the allowed GPU models.
  std::vector<PlannedBooking> assignments_;
  std::size_t searches_left_ = 0;
  bool has_searched_ = false;
  bool is_within_limits_ = false;  // The plan is within quota, and reprieves must keep it so.
  // Nodes that a member may move to so that a victim can be reprieved.
  std::vector<NodeId> emptied_nodes_;

  // These three describe the request of the member that is being placed.
  Shape shape_;
  std::priority_queue<CandidateNode, std::vector<CandidateNode>, std::greater<>> candidate_nodes_;
  absl::flat_hash_map<NodeId, std::size_t> positions_;
};

}  // namespace

std::optional<Plan> find_victims(const PlacementContext& context, const GangTracker& gangs,
                                 const Job& job, std::span<const NodeId> nodes,
                                 const VictimSearchRules& rules) {
  std::optional<Plan> best;
  for (const DomainChoice& domain : domain_choices_for(context, job, nodes, Occupancy::kEmpty)) {
    const bool has_one_model = !domain.model_names.empty();
    if (has_one_model && !rules.model_names.empty() &&
        !std::ranges::binary_search(rules.model_names, domain.model_names.front())) {
      continue;
    }
    auto plan = VictimSearch(context, gangs, job, rules, domain.node_sets.front(),
                             has_one_model ? domain.model_names : rules.model_names)
                    .run();
    if (plan && (!best || plan->disruption < best->disruption)) best = std::move(plan);
  }
  return best;
}

}  // namespace kerf
