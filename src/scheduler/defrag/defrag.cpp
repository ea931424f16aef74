#include "scheduler/defrag/defrag.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "base/containers.h"
#include "scheduler/defrag/load_rebalancing.h"
#include "scheduler/gang/gang_admission.h"
#include "scheduler/gang/gang_placement.h"
#include "scheduler/preemption/victim_search.h"

namespace kerf {
namespace {

constexpr std::size_t kLongestChain = 3;
constexpr std::size_t kMostMovesForAGpu = 8;
constexpr int kMostPlansForAJob = 12;
constexpr std::size_t kNodesAtATime = 64;

class Defragmenter {
 public:
  Defragmenter(const PlanningContext& planning, const MovabilityRules& rules,
               std::size_t most_moves)
      : planning_(&planning),
        ledger_(&planning.ledger()),
        simulator_(planning, rules),
        most_moves_(most_moves) {}

  DefragPlan run(const DefragGoals& goals) && {
    plan_.before = IdleCapacity::of(*ledger_);
    plan_.immovable = simulator_.immovable();
    // A migration's reservation outranks the backfill reservations.
    Nominator::unbook_all(planning_->nominator().backfills(), simulator_.transaction());
    start_pods(goals.pods);
    for (LoadRebalance& rebalance :
         goals.load ? rebalance_overloaded_nodes(*planning_, simulator_, moves_left())
                    : std::vector<LoadRebalance>()) {
      plan_.steps.push_back({.kind = DefragStep::Kind::kLoad,
                             .node = rebalance.node,
                             .moves = std::move(rebalance.moves)});
    }
    drain_nodes(goals.drain);
    if (goals.racks) free_racks();
    for (std::size_t cost = 1; goals.gpus && cost <= kMostMovesForAGpu; ++cost) {
      while (free_gpus(cost)) {
      }
    }
    if (goals.nodes) free_nodes();
    plan_.after = IdleCapacity::of(*ledger_);
    return std::move(plan_);
  }

 private:
  std::size_t moves_left() const { return most_moves_ - simulator_.moves().size(); }

  void keep(DefragStep step, MoveSimulator::Mark since) {
    const auto moves = std::span(simulator_.moves()).subspan(since.moves);
    step.moves = {moves.begin(), moves.end()};
    for (const Move& move : moves) {
      if (move.gang_size > 0 && !move.to_gpus.empty() &&
          --plan_.immovable[ImmovableReason::kGang] == 0) {
        plan_.immovable.erase(ImmovableReason::kGang);
      }
    }
    plan_.steps.push_back(std::move(step));
  }

  // Moves the pods, the largest first. Returns the first pod that could not be moved, if any, and
  // does not undo the moves before it.
  std::optional<PodId> move_all(std::vector<BookingRef> pods, const ExcludedTargets& excluded,
                                std::size_t most_moves) {
    std::ranges::stable_sort(pods, std::greater(), [this](BookingRef one) {
      return planning_->request_of(one.pod).total_gpu();
    });
    most_moves = std::min(most_moves, moves_left());
    if (pods.size() > most_moves) return pods.front().pod;
    const std::size_t last = simulator_.moves().size() + most_moves;
    for (std::size_t i = 0; i < pods.size(); ++i) {
      // The pod may have been moved already, to make room for another.
      if (ledger_->find_booking(pods[i].node, pods[i].pod) == nullptr) continue;
      const std::size_t to_spend = last - simulator_.moves().size() - (pods.size() - i - 1);
      bool has_moved = false;
      for (std::size_t chain = 1; !has_moved && chain <= std::min(to_spend, kLongestChain);
           ++chain) {
        has_moved = simulator_.move(pods[i], excluded, chain);
      }
      if (!has_moved) return pods[i].pod;
    }
    return std::nullopt;
  }

  void start_pods(std::span<const PodId> pods) {
    std::set<PodId> tried;
    std::set<Request> hopeless;
    for (const PodId id : pods) {
      if (moves_left() == 0 || tried.contains(id)) continue;
      const SchedulingUnit unit = planning_->unit_of(id);
      for (const QueuedPod& queued : unit.pods) tried.insert(queued.id);
      if (unit.refusal || planning_->nominator().is_any_nominated(unit.pods)) continue;
      const Pod& pod = *unit.job.first().pod;
      const bool is_plain = !unit.is_a_gang && pod.constraints->affinity.is_default() &&
                            pod.constraints->volume_claims.empty() &&
                            pod.constraints->ports.empty() &&
                            pod.constraints->resource_claims.empty();
      if ((is_plain && hopeless.contains(pod.request)) || !has_quota_and_enough_in_all(unit.job)) {
        continue;
      }
      if (!start(unit.job) && is_plain) hopeless.insert(pod.request);
    }
  }

  bool has_quota_and_enough_in_all(const Job& job) const {
    const Quota& quota = planning_->quota();
    if (quota.is_enabled() && job.has_one_queue() &&
        quota.blocker(job.first().queue, job.cost(planning_->placement()))) {
      return false;
    }
    MilliGpu left;
    ledger_->for_each_node([&](NodeId node) { left += ledger_->state(node).free_gpu; });
    // The size of an instance that is requested by its profile depends on its GPU.
    return left >= job.total_gpu() || job.first().pod->request.pool.is_mig_profile();
  }

  // Room gets no cheaper as the plan goes on. So for a pod with the same request as an earlier one,
  // the first nodes that cost no more than that pod's did are as good as any.
  std::optional<Plan> cheapest_plan(const Job& job, const VictimSearchRules& rules) {
    const std::span<const NodeId> nodes = ledger_->nodes().in_order();
    const Request& request = job.first().pod->request;
    const auto plan_on = [&](std::span<const NodeId> some) {
      return find_victims(planning_->placement(), planning_->gangs(), job,
                          ledger_->nodes().set_of(some), rules);
    };
    if (job.required.size() > 1) return plan_on(nodes);
    auto& [cost, start] = last_plans_[request];
    for (std::size_t seen = 0; cost > 0 && seen < nodes.size(); seen += kNodesAtATime) {
      auto plan = plan_on(nodes.subspan(start, std::min(kNodesAtATime, nodes.size() - start)));
      if (plan && plan->disruption.pods <= cost) return plan;
      start = start + kNodesAtATime < nodes.size() ? start + kNodesAtATime : 0;
    }
    auto plan = plan_on(nodes);
    if (plan) cost = plan->disruption.pods;
    return plan;
  }

  bool start(const Job& job) {
    std::set<PodId> staying;
    const auto disruption_of = [&](NodeId node,
                                   const Booking& booking) -> std::optional<DisruptionCost> {
      if (!simulator_.can_move(booking.pod) || staying.contains(booking.pod) ||
          simulator_.is_stuck(booking.pod, kLongestChain)) {
        return std::nullopt;
      }
      // Fewer moves count first. Among equals, smaller pods are easier to place.
      return DisruptionCost{.pods = simulator_.has_room_elsewhere({node, booking.pod}) ? 1 : 2,
                            .tie_breaker = planning_->request_of(booking.pod).total_gpu().count()};
    };
    for (int tries = 0; tries < kMostPlansForAJob; ++tries) {
      const auto plan = cheapest_plan(job, {disruption_of});
      if (!plan) return false;
      const MoveSimulator::Mark mark = simulator_.mark();
      const std::optional<PodId> stuck = move_victims(*plan);
      if (!stuck && assign(job, *plan)) {
        keep({.pod = job.first_waiting().id, .pods_started = job.required.size()}, mark);
        return true;
      }
      simulator_.undo_to(mark);
      if (plan->victims.empty()) return false;
      staying.insert(stuck.value_or(plan->victims.front().booking.pod));
    }
    return false;
  }

  std::optional<PodId> move_victims(const Plan& plan) {
    ExcludedTargets excluded;
    // The CPU and memory that the job needs beyond what its victims free.
    std::map<NodeId, Booking> hosts;
    for (const auto& [node, assignment] : plan.assignments) {
      for (const GpuAllocation& allocation : assignment.gpus) {
        excluded.gpus[node].insert(allocation.gpu);
      }
      Booking& host = hosts
                          .try_emplace(node, Booking{.pod = assignment.pod,
                                                     .state = BookingState::kBackfillReserved})
                          .first->second;
      host.cpu += assignment.cpu;
      host.memory += assignment.memory;
    }
    std::vector<BookingRef> pods;
    for (const auto& [node, booking, disruption] : plan.victims) {
      pods.push_back({node, booking.pod});
      if (Booking* host = find_or_null(hosts, node)) {
        host->cpu -= std::min(host->cpu, booking.cpu);
        host->memory -= std::min(host->memory, booking.memory);
      }
    }
    for (const auto& [node, host] : hosts) simulator_.transaction().record(node, host);
    const std::optional<PodId> stuck = move_all(pods, excluded, moves_left());
    for (const auto& [node, host] : hosts) simulator_.transaction().release(host.pod, node);
    return stuck;
  }

  bool assign(const Job& job, const Plan& plan) {
    const auto assignments =
        find_assignments(planning_->placement(), job, nullptr, plan.assignments);
    if (!assignments) return false;
    for (const auto& [member, decision, reservation] : *assignments) {
      simulator_.transaction().record(decision.node,
                                      booking_for(member->id, *member->pod, decision));
    }
    return true;
  }

  // The pods of the node whose GPUs satisfy `is_theirs`. Empty if one of them cannot be moved.
  template <typename Test>
  std::vector<BookingRef> movable_pods_on(NodeId node, Test is_theirs) const {
    std::vector<BookingRef> occupants;
    for (const Booking& booking : ledger_->bookings(node)) {
      if (!is_theirs(gpus_of(booking.gpus))) continue;
      if (!simulator_.can_move(booking.pod)) return {};
      occupants.push_back({node, booking.pod});
    }
    return occupants;
  }

  std::vector<BookingRef> movable_pods_on_gpu(NodeId node, std::size_t gpu) const {
    return movable_pods_on(node, [gpu](GpuSet gpus) { return gpus.contains(gpu); });
  }

  // Frees shared GPUs with at most `cost` moves each. Returns whether it freed any.
  bool free_gpus(std::size_t cost) {
    std::vector<std::tuple<MilliGpu, NodeId, std::size_t>> emptiest_first;
    for (const NodeId node : ledger_->nodes().in_order()) {
      const auto& gpus = ledger_->state(node).gpus;
      for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
        if (gpus[gpu].free == kWholeGpu || !ledger_->node(node).gpus[gpu].healthy) continue;
        const std::vector<BookingRef> occupants = movable_pods_on_gpu(node, gpu);
        if (occupants.empty() || occupants.size() > cost ||
            !planning_->request_of(occupants.front().pod).gpu.is_share()) {
          continue;
        }
        emptiest_first.emplace_back(kWholeGpu - gpus[gpu].free, node, gpu);
      }
    }
    std::ranges::stable_sort(emptiest_first, {}, [](const auto& one) { return std::get<0>(one); });
    const std::size_t steps_before = plan_.steps.size();
    simulator_.forget_stuck();
    for (const auto& [used, node, gpu] : emptiest_first) {
      const std::vector<BookingRef> occupants = movable_pods_on_gpu(node, gpu);
      if (occupants.empty()) continue;
      const MoveSimulator::Mark mark = simulator_.mark();
      const std::optional<PodId> stuck =
          move_all(occupants, {.gpus = {{node, {gpu}}}, .idle_gpus = true}, cost);
      if (stuck) {
        simulator_.undo_to(mark);
      } else {
        keep({DefragStep::Kind::kGpu, {}, node, gpu}, mark);
      }
    }
    return plan_.steps.size() > steps_before;
  }

  std::vector<BookingRef> gpu_pods_in(const Domain& rack) const {
    std::vector<BookingRef> pods;
    for (const Rank rank : rack.ranks()) {
      const NodeId node = ledger_->nodes().in_order()[rank];
      for (const Booking& booking : ledger_->bookings(node)) {
        if (!booking.gpus.empty()) pods.push_back({node, booking.pod});
      }
    }
    return pods;
  }

  // A gang that has to stay within a wider level than a rack still goes into one rack.
  bool move_gangs_among(std::span<const BookingRef> pods, const TopologyLevel& racks,
                        const NodeSet& closed) {
    const Topology& topology = planning_->topology();
    for (const BookingRef pod : pods) {
      if (!simulator_.can_move_with_gang(pod.pod)) continue;
      const Booking& booking = *ledger_->find_booking(pod.node, pod.pod);
      const GangTracker::Gang& gang =
          *planning_->gangs().find(booking.constraints->scheduling->gang);
      const std::string& required = gang.spec().topology.required_level;
      const TopologyLevel& level =
          required.empty() ? racks : topology.intersection(racks, topology.level(required));
      if (gang.members.size() > moves_left() || !simulator_.move_gang_of(pod, level, closed)) {
        return false;
      }
    }
    return true;
  }

  // Empties the racks with the fewest pods into other racks that are in use already.
  void free_racks() {
    const TopologyLevel* racks = planning_->placement().packer->racks();
    if (racks == nullptr) return;
    NodeSet closed = ledger_->nodes().none();
    std::vector<std::pair<std::size_t, const Domain*>> cheapest_first;
    for (const Domain& rack : racks->domains()) {
      cheapest_first.emplace_back(gpu_pods_in(rack).size(), &rack);
      if (cheapest_first.back().first == 0) rack.add_to(closed);
    }
    std::ranges::stable_sort(cheapest_first, {}, &std::pair<std::size_t, const Domain*>::first);
    const auto is_closed = [&](NodeId node) {
      return closed.contains(ledger_->nodes().rank_of(node));
    };
    const auto can_move = [this](BookingRef one) {
      return simulator_.can_move(one.pod) || simulator_.can_move_with_gang(one.pod);
    };
    for (const auto& [count, rack] : cheapest_first) {
      const std::vector<BookingRef> pods = gpu_pods_in(*rack);
      if (pods.empty() || !std::ranges::all_of(pods, can_move)) continue;
      const MoveSimulator::Mark mark = simulator_.mark();
      simulator_.forget_stuck();
      rack->add_to(closed);
      if (!move_gangs_among(pods, *racks, closed) ||
          move_all(gpu_pods_in(*rack), {.other_nodes = is_closed}, moves_left())) {
        simulator_.undo_to(mark);
        rack->remove_from(closed);
      } else {
        keep({.kind = DefragStep::Kind::kRack, .rack = rack->value()}, mark);
      }
    }
  }

  // A pod goes to another node that should drain only if nothing else takes it.
  void drain_nodes(std::span<const NodeId> nodes) {
    const auto is_a_workload = [](const Booking& booking) {
      return booking.constraints->scheduling->is_kerfs_workload() || !booking.gpus.empty();
    };
    const NodeSet draining = ledger_->nodes().set_of(nodes);
    const auto is_draining = [&](NodeId node) {
      return draining.contains(ledger_->nodes().rank_of(node));
    };
    const auto is_drained = [&](NodeId node) {
      return is_draining(node) && std::ranges::none_of(ledger_->bookings(node), is_a_workload);
    };
    simulator_.forget_stuck();
    for (const NodeId node : nodes) {
      std::vector<BookingRef> pods;
      for (const Booking& booking : ledger_->bookings(node)) {
        if (is_a_workload(booking)) pods.push_back({node, booking.pod});
      }
      const auto can_move = [this](BookingRef one) { return simulator_.can_move(one.pod); };
      if (pods.empty() || !std::ranges::all_of(pods, can_move)) continue;
      const MoveSimulator::Mark mark = simulator_.mark();
      for (const ExcludedTargets& excluded :
           {ExcludedTargets{.other_nodes = is_draining},
            ExcludedTargets{.node = node, .other_nodes = is_drained}}) {
        if (!move_all(pods, excluded, pods.size())) {
          keep({DefragStep::Kind::kDrain, {}, node}, mark);
          break;
        }
        simulator_.undo_to(mark);
      }
    }
  }

  void free_nodes() {
    const auto occupants = [this](NodeId node) {
      return movable_pods_on(node, [](GpuSet gpus) { return !gpus.empty(); });
    };
    std::vector<std::pair<std::size_t, NodeId>> cheapest_first;
    for (const NodeId node : ledger_->nodes().in_order()) {
      cheapest_first.emplace_back(occupants(node).size(), node);
    }
    std::ranges::stable_sort(cheapest_first, {}, &std::pair<std::size_t, NodeId>::first);
    simulator_.forget_stuck();
    std::int64_t idle_gpus = IdleCapacity::of(*ledger_).gpus;
    for (const auto& [count, node] : cheapest_first) {
      const std::vector<BookingRef> pods = occupants(node);
      if (pods.empty()) continue;
      const MoveSimulator::Mark mark = simulator_.mark();
      const bool is_free = !move_all(pods, {.node = node, .idle_nodes = true}, pods.size());
      // Freeing a node must not reduce the number of idle GPUs.
      if (const std::int64_t now = is_free ? IdleCapacity::of(*ledger_).gpus : -1;
          now >= idle_gpus) {
        idle_gpus = now;
        keep({DefragStep::Kind::kNode, {}, node}, mark);
      } else {
        simulator_.undo_to(mark);
      }
    }
  }

  const PlanningContext* planning_;
  const Ledger* ledger_;
  MoveSimulator simulator_;
  std::size_t most_moves_;
  DefragPlan plan_;
  // For each request, the cost of its last plan in moves, and the node position at which to resume.
  std::map<Request, std::pair<std::int64_t, std::size_t>> last_plans_;
};

}  // namespace

IdleCapacity IdleCapacity::of(const Ledger& ledger) {
  IdleCapacity idle;
  ledger.for_each_node([&](NodeId node) {
    const int gpus = ledger.state(node).idle_gpus;
    idle.gpus += gpus;
    idle.nodes += gpus > 0 && gpus == ledger.empty_state(node).idle_gpus ? 1 : 0;
  });
  return idle;
}

std::size_t DefragPlan::moves() const {
  std::size_t sum = 0;
  for (const DefragStep& step : steps) sum += step.moves.size();
  return sum;
}

std::vector<PodId> pods_that_want_room(const PlanningContext& planning) {
  std::vector<QueuedPod> waiting;
  for (const auto& [queued, queue, why] : planning.waiting_pods()) {
    if (why != nullptr && waits_for_capacity(why->reason) && why->reason != Reason::kPreempting &&
        !queued.pod->constraints->scheduling->reservation) {
      waiting.push_back(queued);
    }
  }
  std::ranges::sort(waiting, QueueOrder());
  std::vector<PodId> ids;
  std::ranges::transform(waiting, std::back_inserter(ids), &QueuedPod::id);
  return ids;
}

DefragPlan plan_defrag(const PlanningContext& planning, const DefragGoals& goals,
                       const MovabilityRules& rules, std::size_t most_moves) {
  return Defragmenter(planning, rules, most_moves).run(goals);
}

}  // namespace kerf
