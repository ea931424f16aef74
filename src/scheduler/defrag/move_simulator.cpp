#include "scheduler/defrag/move_simulator.h"

#include <algorithm>
#include <ranges>

#include "base/containers.h"
#include "model/gpu_name.h"
#include "scheduler/filters/node_rules.h"

namespace kerf {
namespace {

// The id of the booking that holds a pod's old room while its new place is tried.
constexpr PodId kShadow{Booking::kUnknownPods.index() - 1};
// Limits on the search. Each try of a constraint may visit every pod, and each try of a chain of
// moves every node.
constexpr std::size_t kMostSpotsTried = 16;
constexpr std::size_t kMostChainsTried = 6;
constexpr std::size_t kMostChainsCompared = 256;

// A booking that keeps the pod's room, ports and quota, but has none of its labels or affinity.
Booking shadow_of(Booking pod) {
  pod.pod = kShadow;
  pod.constraints = Shared(PodConstraints{.name_space = pod.constraints->name_space,
                                          .resources = pod.constraints->resources,
                                          .ports = pod.constraints->ports,
                                          .scheduling = pod.constraints->scheduling});
  return pod;
}

NodeState state_without(const Ledger& ledger, NodeId node, PodId pod) {
  NodeState state = ledger.empty_state(node);
  for (const Booking& booking : ledger.bookings(node)) {
    if (booking.pod != pod) state.take(booking);
  }
  return state;
}

// Whether `pod` could fit once `other` has left. It errs toward yes.
bool might_make_room(const NodeState& node, const Booking& other, const Shape& pod) {
  if (node.free_cpu + other.cpu < pod.cpu || node.free_memory + other.memory < pod.memory) {
    return false;
  }
  MilliGpu largest = node.largest_free_gpu;
  for (const GpuAllocation& allocation : other.gpus) {
    largest = std::max(largest, node.gpus[allocation.gpu].free + allocation.compute);
  }
  return largest >= pod.gpu.each;
}

template <typename Spot>
void keep_the_best(std::vector<Spot>& spots, std::size_t count) {
  const auto end = spots.begin() + static_cast<std::ptrdiff_t>(std::min(count, spots.size()));
  std::ranges::partial_sort(spots, end, {}, [](const Spot& one) {
    return std::tie(one.waste, one.order, one.in_the_way);
  });
  spots.erase(end, spots.end());
}

}  // namespace

MoveSimulator::MoveSimulator(const PlanningContext& planning, const MovabilityRules& rules)
    : planning_(&planning),
      nodes_(planning.ledger().nodes_in_order()),
      transaction_(planning.ledger()) {
  std::set<std::string> gangs;
  for (const NodeId node : nodes_) {
    for (const Booking& booking : planning.ledger().bookings(node)) {
      if (!booking.is_a_pod()) continue;
      if (const auto reason = why_immovable(planning, rules, node, booking); !reason) {
        movable_[booking.pod] = rules.changes_models ? &planning.request_of(booking.pod)
                                                     : restricted_to_current_models(node, booking);
      } else if (!booking.gpus.empty()) {
        ++immovable_[*reason];
        if (reason == ImmovableReason::kGang) gangs.insert(booking.constraints->scheduling->gang);
      }
    }
  }
  for (const std::string& name : gangs) add_gang(*planning.gangs().find(name), rules);
}

void MoveSimulator::add_gang(const GangTracker::Gang& gang, const MovabilityRules& rules) {
  if (!can_move_whole(*planning_, gang)) return;
  const Ledger& ledger = planning_->ledger();
  std::vector<BookingRef> members;
  for (const auto& [id, member] : gang.members) {
    const NodeId node = *ledger.find_node(member.node);
    if (why_immovable(*planning_, rules, node, *ledger.find_booking(node, id),
                      Moving::kWithItsGang)) {
      return;
    }
    members.push_back({node, id});
  }
  for (const auto& [node, id] : members) {
    movable_[id] = restricted_to_current_models(node, *ledger.find_booking(node, id));
    only_with_gang_.insert(id);
  }
  std::ranges::stable_sort(members, std::greater(), [this](BookingRef one) {
    return planning_->request_of(one.pod).total_gpu();
  });
  movable_gangs_[gang.name] = std::move(members);
}

const Request* MoveSimulator::restricted_to_current_models(NodeId node, const Booking& booking) {
  const Request& request = planning_->request_of(booking.pod);
  if (booking.gpus.empty()) return &request;
  std::set<ModelId> ids;
  for (const GpuAllocation& allocation : booking.gpus) {
    ids.insert(planning_->ledger().state(node).gpus[allocation.gpu].model);
  }
  const auto [entry, is_new] = restricted_requests_.try_emplace({&request, std::move(ids)});
  if (!is_new) return &entry->second;
  std::set<std::string> names;
  for (const GpuAllocation& allocation : booking.gpus) {
    const Gpu& gpu = planning_->ledger().node(node).gpus[allocation.gpu];
    names.insert(model_name(gpu.product, gpu.total_memory()));
  }
  return &(entry->second = request.only_on({names.begin(), names.end()}));
}

const Shape& MoveSimulator::shape_of(PodId pod) {
  const Request* request = movable_.at(pod);
  const auto [entry, is_new] = shapes_.try_emplace(request);
  if (is_new) entry->second = planning_->ledger().shape_of(*request);
  return entry->second;
}

bool MoveSimulator::is_stuck(PodId pod, std::size_t most_moves) const {
  const std::size_t* moves = find_or_null(stuck_, movable_.at(pod));
  return moves != nullptr && *moves >= most_moves;
}

bool MoveSimulator::has_room_elsewhere(BookingRef pod) {
  if (is_stuck(pod.pod, 1)) return false;
  const Shape& shape = shape_of(pod.pod);
  const auto has_room = [&](NodeId node) { return fits(planning_->ledger().state(node), shape); };
  const Request* request = movable_.at(pod.pod);
  if (const NodeId* last = find_or_null(last_room_, request); last != nullptr && has_room(*last)) {
    return true;
  }
  const auto found = std::ranges::find_if(nodes_, has_room);
  if (found == nodes_.end()) {
    stuck_.emplace(request, 1);
    return false;
  }
  last_room_[request] = *found;
  return true;
}

std::optional<MoveSimulator::Spot> MoveSimulator::spot_on(std::size_t order, const NodeState& state,
                                                          BookingRef pod, const Shape& shape,
                                                          const ExcludedTargets& excluded) const {
  const NodeId node = nodes_[order];
  if (!fits(state, shape) || excluded.node == node ||
      (excluded.other_nodes && excluded.other_nodes(node))) {
    return std::nullopt;
  }
  const Ledger& ledger = planning_->ledger();
  const Booking& booking = *ledger.find_booking(pod.node, pod.pod);
  const bool is_idle =
      !shape.gpu.is_none() && ledger.state(node).free_gpu == ledger.empty_state(node).free_gpu;
  if ((is_idle && excluded.idle_nodes) || (node == pod.node && shape.gpu.is_none()) ||
      planning_->binding_record_of(pod.pod).moved_from == ledger.node(node).name ||
      !selects_node(*booking.constraints->affinity, ledger.node(node))) {
    return std::nullopt;
  }
  NodeState open = state;
  const GpuSet* closed = find_or_null(excluded.gpus, node);
  for (std::size_t gpu = 0; gpu < open.gpus.size(); ++gpu) {
    if ((closed != nullptr && closed->contains(gpu)) ||
        (node == pod.node && gpus_of(booking.gpus).contains(gpu)) ||
        (excluded.idle_gpus && ledger.state(node).gpus[gpu].free == kWholeGpu)) {
      open.gpus[gpu].free = MilliGpu();
    }
  }
  if (!gpus_fit(open, shape)) return std::nullopt;
  const GpuSet gpus = tightest_gpus(open, shape);
  MilliGpu left;
  for (const std::size_t gpu : gpus) left += state.gpus[gpu].free - shape.gpu.each;
  return Spot{{is_idle, left.count(), state.free_gpu.count()}, order, node, gpus};
}

std::vector<MoveSimulator::Spot> MoveSimulator::free_spots(BookingRef pod,
                                                           const ExcludedTargets& excluded) {
  std::vector<Spot> spots;
  if (is_stuck(pod.pod, 1)) return spots;
  const Shape& shape = shape_of(pod.pod);
  bool has_any = false;
  for (std::size_t order = 0; order < nodes_.size(); ++order) {
    const NodeState& state = planning_->ledger().state(nodes_[order]);
    const auto is_open = [&](const GpuState& gpu) {
      return shape.can_use(gpu) && !(excluded.idle_gpus && gpu.free == kWholeGpu);
    };
    if (!fits(state, shape) ||
        (!shape.gpu.is_none() && std::ranges::none_of(state.gpus, is_open))) {
      continue;
    }
    has_any = true;
    if (auto spot = spot_on(order, state, pod, shape, excluded)) spots.push_back(*spot);
  }
  if (!has_any) stuck_.emplace(movable_.at(pod.pod), 1);
  keep_the_best(spots, kMostSpotsTried);
  return spots;
}

std::vector<MoveSimulator::Spot> MoveSimulator::spots_behind_another(
    BookingRef pod, const ExcludedTargets& excluded, std::size_t most_moves) {
  const Ledger& ledger = planning_->ledger();
  const Shape& shape = shape_of(pod.pod);
  const Request* request = movable_.at(pod.pod);
  std::vector<Spot> spots;
  bool has_any = false;
  for (std::size_t seen = 0; seen < nodes_.size() && spots.size() < kMostChainsCompared; ++seen) {
    const std::size_t order = last_looked_at_ = (last_looked_at_ + 1) % nodes_.size();
    const NodeId node = nodes_[order];
    for (const Booking& other : ledger.bookings(node)) {
      // Where only shared GPUs may be used, a pod with a whole GPU has nowhere to go.
      const bool is_whole = !other.gpus.empty() && other.gpus.front().compute == kWholeGpu;
      if ((is_whole && excluded.idle_gpus) || !might_make_room(ledger.state(node), other, shape) ||
          !can_move(other.pod) || movable_.at(other.pod) == request ||
          is_stuck(other.pod, most_moves - 1)) {
        continue;
      }
      const NodeState without = state_without(ledger, node, other.pod);
      has_any |= spot_on(order, without, pod, shape, {.idle_gpus = excluded.idle_gpus}) ||
                 node == pod.node;
      auto spot = spot_on(order, without, pod, shape, excluded);
      if (!spot || spot_on(order, ledger.state(node), pod, shape, excluded)) continue;
      // The smaller the other pod, the likelier it is to find a place.
      std::get<2>(spot->waste) = std::get<1>(spot->waste);
      std::get<1>(spot->waste) = movable_.at(other.pod)->total_gpu().count();
      spot->in_the_way = other.pod;
      spots.push_back(*spot);
    }
  }
  if (!has_any && is_stuck(pod.pod, 1)) stuck_[request] = most_moves;
  keep_the_best(spots, kMostChainsTried);
  return spots;
}

bool MoveSimulator::take(BookingRef pod, const Spot& spot) {
  const Booking old = *planning_->ledger().find_booking(pod.node, pod.pod);
  const Pod replacement{
      .request = *movable_.at(pod.pod), .priority = old.priority, .constraints = old.constraints};
  const std::size_t before = transaction_.mark();
  // A migration's reservation uses room and quota beside the old pod, but only the replacement pod
  // has to meet the constraints.
  transaction_.release(pod.pod, pod.node);
  transaction_.record(pod.node, shadow_of(old));
  if (const auto decision = planning_->placer().place_on(replacement, spot.node, spot.gpus);
      decision && gpus_of(decision->gpus) == spot.gpus && decision->volumes.empty()) {
    const Booking booking = booking_for(pod.pod, replacement, *decision);
    const Quota& quota = planning_->quota();
    if (!quota.is_enabled() ||
        !quota.blocker(quota.queue_of(booking), quota.cost_model().of(spot.node, booking))) {
      transaction_.release(kShadow, pod.node);
      transaction_.place(spot.node, booking);
      moves_.push_back({pod.pod, pod.node, gpus_of(old.gpus), spot.node, spot.gpus});
      moved_.insert(pod.pod);
      return true;
    }
  }
  transaction_.undo_to(before);
  return false;
}

bool MoveSimulator::move(BookingRef pod, const ExcludedTargets& excluded, std::size_t most_moves) {
  if (most_moves == 0 || !can_move(pod.pod) || is_stuck(pod.pod, most_moves)) return false;
  for (const Spot& spot : free_spots(pod, excluded)) {
    if (take(pod, spot)) return true;
  }
  if (most_moves == 1) return false;
  const Mark before = mark();
  for (const Spot& spot : spots_behind_another(pod, excluded, most_moves)) {
    ExcludedTargets others = excluded;
    for (const std::size_t gpu : spot.gpus) others.gpus[spot.node].insert(gpu);
    moved_.insert(pod.pod);
    const bool is_cleared = move({spot.node, *spot.in_the_way}, others, most_moves - 1);
    moved_.erase(pod.pod);
    if (is_cleared && take(pod, spot)) return true;
    undo_to(before);
  }
  return false;
}

bool MoveSimulator::move_into(std::span<const BookingRef> members, const NodeSet& open,
                              const NodeSet& outside) {
  const Mark before = mark();
  for (const BookingRef member : members) {
    const bool has_gpus = !movable_.at(member.pod)->gpu.is_none();
    const auto is_closed = [&](NodeId node) {
      const Rank rank = planning_->ledger().nodes().rank_of(node);
      return !open.contains(rank) && (has_gpus || !outside.contains(rank));
    };
    if (std::ranges::none_of(free_spots(member, {.other_nodes = is_closed}),
                             [&](const Spot& spot) { return take(member, spot); })) {
      undo_to(before);
      return false;
    }
    moves_.back().gang_size = members.size();
  }
  return true;
}

bool MoveSimulator::move_gang_of(BookingRef pod, const TopologyLevel& level,
                                 const NodeSet& closed) {
  const Ledger& ledger = planning_->ledger();
  const std::string& gang = ledger.find_booking(pod.node, pod.pod)->constraints->scheduling->gang;
  const std::vector<BookingRef>& members = movable_gangs_.at(gang);
  const std::string& required = planning_->gangs().find(gang)->spec().topology.required_level;
  const NodeSet within_some_domain =
      required.empty() ? ledger.nodes().none() : planning_->topology().level(required).labelled();
  // All destinations are reserved before any member leaves its node.
  NodeSet allowed = ledger.nodes().all() - closed;
  MilliGpu needed;
  for (const auto& [node, id] : members) {
    allowed.erase(ledger.nodes().rank_of(node));
    needed += movable_.at(id)->total_gpu();
  }
  std::vector<std::pair<MilliGpu, const Domain*>> tightest_first;
  for (const Domain& domain : level.domains()) {
    MilliGpu free;
    for (const Rank rank : domain.ranks()) {
      if (allowed.contains(rank)) free += ledger.state(ledger.nodes().in_order()[rank]).free_gpu;
    }
    if (free >= needed) tightest_first.emplace_back(free, &domain);
  }
  std::ranges::stable_sort(tightest_first, {}, &std::pair<MilliGpu, const Domain*>::first);
  tightest_first.resize(std::min(tightest_first.size(), kMostSpotsTried));
  return std::ranges::any_of(std::views::values(tightest_first), [&](const Domain* domain) {
    NodeSet open = ledger.nodes().none();
    domain->add_to(open);
    return move_into(members, open & allowed, allowed - within_some_domain);
  });
}

void MoveSimulator::undo_to(Mark mark) {
  transaction_.undo_to(mark.changes);
  for (; moves_.size() > mark.moves; moves_.pop_back()) moved_.erase(moves_.back().pod);
}

}  // namespace kerf
