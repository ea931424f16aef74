#include "tools/autoscale/node_packing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "base/containers.h"
#include "base/rounding.h"
#include "scheduler/gang/gang_placement.h"
#include "scheduler/ledger/transaction.h"
#include "tools/autoscale/node_groups.h"

namespace kerf {
namespace {

constexpr std::size_t kJobsLookedAhead = 128;
constexpr float kRoundingError = 1e-3F;
// A gang that still does not start after this many purchases gives its nodes back.
constexpr std::int64_t kMaxAsks = 4;

std::size_t whole_nodes(float nodes) {
  return static_cast<std::size_t>(std::ceil(nodes - kRoundingError));
}

class NodePacker {
 public:
  NodePacker(const PlanningContext& planning, const AutoscalerState& state,
             const CandidateNodes& candidates, NodeAllowance allowance,
             std::span<const Demand* const> jobs)
      : planning_(&planning),
        ledger_(&planning.ledger()),
        state_(&state),
        candidates_(&candidates),
        allowance_(std::move(allowance)),
        jobs_(jobs),
        transaction_(*ledger_),
        open_set_(ledger_->nodes().none()),
        first_closed_(candidates.shapes().size()) {
    result_.shortages.resize(candidates.shapes().size());
    for (const NodeShape& shape : candidates.shapes()) {
      prices_.push_back(price_of(shape.group, shape.node));
    }
    for (const GangScaleUp& gang : state.gangs) scale_ups_[gang.gangs.front()] = &gang;
  }

  NodePacking run() && {
    for (const Candidate& wanted : candidates_->wanted()) {
      close(wanted);
      if (allowance_.left_of(wanted.shape) > 0) open(wanted);
    }
    for (std::size_t shape = 0; shape < prices_.size(); ++shape) {
      for (const Candidate& one : candidates_->stock_of(shape)) close(one);
    }
    for (position_ = 0; position_ < jobs_.size(); ++position_) {
      const SchedulingUnit unit = planning_->unit_of(demand().pods.front());
      result_.placements.emplace_back();
      if (demand().gangs.empty()) {
        place_pod(unit.job);
      } else {
        place_gang(unit);
      }
    }
    for (const Candidate* one : open_) {
      if (ledger_->bookings(one->node).empty()) continue;
      result_.used.push_back(*one);
      result_.price += one->wanted == nullptr ? prices_[one->shape] : 0;
    }
    return std::move(result_);
  }

 private:
  using Candidate = CandidateNodes::Candidate;
  using Purchase = std::vector<const Candidate*>;

  const Demand& demand() const { return *jobs_[position_]; }

  void note(DemandOutcome outcome) {
    DemandOutcome& known = result_.placements.back().outcome;
    known = std::max(known, outcome);
  }

  // A candidate is closed by a booking that overbooks it, so that not even an empty request fits.
  void close(const Candidate& one) {
    const Node& node = ledger_->node(one.node);
    Booking filler{.pod = Booking::kUnknownPods, .cpu = node.cpu + MilliCpu(1)};
    for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
      filler.gpus.push_back(allocation_on(node, gpu, GpuDemand::whole(1)));
    }
    transaction_.record(one.node, filler);
  }

  void open(const Candidate& one) {
    transaction_.release(Booking::kUnknownPods, one.node);
    allowance_.take(one.shape);
    open_.push_back(&one);
    open_set_.insert(ledger_->nodes().rank_of(one.node));
    if (one.wanted == nullptr) {
      first_closed_[one.shape] =
          static_cast<std::size_t>(&one - candidates_->stock_of(one.shape).data()) + 1;
    }
  }

  void book(const JobMember& member, const Decision& decision) {
    transaction_.record(decision.node, booking_for(member.id, *member.pod, decision));
    std::vector<NodeId>& nodes = result_.placements.back().nodes;
    if (nodes.empty() || nodes.back() != decision.node) nodes.push_back(decision.node);
    note(DemandOutcome::kPlaced);
  }

  // The value of the work that new nodes of this shape would hold, divided by their price.
  double value_for_money(std::size_t shape) const {
    const auto nodes = static_cast<float>(whole_nodes(demand().nodes[shape]));
    float room = nodes - demand().nodes[shape];
    double value = demand().cost;
    const std::size_t last = std::min(position_ + kJobsLookedAhead, jobs_.size());
    for (std::size_t next = position_ + 1; next < last && room > kRoundingError; ++next) {
      const float part = jobs_[next]->nodes[shape];
      if (part == 0 || part > room + kRoundingError) continue;
      room -= part;
      value += jobs_[next]->cost;
    }
    return value / (std::max(nodes, 1.0F) * static_cast<double>(prices_[shape]));
  }

  // Whether a node of this shape may be requested for the current job. If not, it notes why.
  bool may_ask_for(std::size_t shape) {
    const auto* found =
        demand().gangs.empty() ? nullptr : find_or_null(scale_ups_, demand().gangs.front());
    const GangScaleUp* scale_up = found != nullptr ? *found : nullptr;
    const NodeShape& own = candidates_->shapes()[shape];
    if (candidates_->is_unavailable(shape) ||
        (scale_up != nullptr &&
         (scale_up->asks >= kMaxAsks || contains(scale_up->failed_shapes, own.name) ||
          contains(scale_up->failed_shapes, own.family)))) {
      note(DemandOutcome::kUnavailable);
      return false;
    }
    if (allowance_.left_of(shape) == 0) note(DemandOutcome::kAtMaximum);
    return allowance_.left_of(shape) > 0;
  }

  // `nodes` says how many nodes of each shape some pods take.
  std::optional<std::size_t> cheapest_to_ask_for(const std::vector<float>& nodes) {
    const auto cost = [&](std::size_t shape) {
      return nodes[shape] * static_cast<float>(prices_[shape]);
    };
    std::optional<std::size_t> best;
    for (std::size_t shape = 0; shape < nodes.size(); ++shape) {
      if (nodes[shape] > 0 && may_ask_for(shape) && (!best || cost(shape) < cost(*best))) {
        best = shape;
      }
    }
    return best;
  }

  // The shapes that may be asked for, the best first. Those that have failed of late come last.
  std::vector<std::size_t> shapes_to_try() {
    std::vector<std::tuple<std::int64_t, double, std::size_t>> ranked;
    for (std::size_t shape = 0; shape < prices_.size(); ++shape) {
      if (demand().nodes[shape] > 0 && may_ask_for(shape)) {
        ranked.emplace_back(candidates_->failures_of(shape), -value_for_money(shape), shape);
      }
    }
    std::ranges::sort(ranked);
    std::vector<std::size_t> shapes;
    shapes.reserve(ranked.size());
    for (const auto& one : ranked) shapes.push_back(std::get<2>(one));
    return shapes;
  }

  // Appends up to `count` closed nodes of the shape. Several start a rack of their own. Returns
  // false if the stock is too small.
  bool add_to(Purchase& purchase, std::size_t shape, std::size_t count) {
    const std::vector<Candidate>& stock = candidates_->stock_of(shape);
    const std::int64_t per_rack =
        count > 1 ? std::max<std::int64_t>(candidates_->shapes()[shape].group.nodes_per_rack, 1)
                  : 1;
    const auto first =
        static_cast<std::size_t>(divide_rounding_up(first_closed_[shape], per_rack) * per_rack);
    NodeAllowance left = allowance_;
    for (const Candidate* one : purchase) left.take(one->shape);
    count = std::min(count, left.left_of(shape));
    if (first + count > stock.size()) {
      result_.shortages[shape] += first + count - stock.size();
      return false;
    }
    for (std::size_t i = 0; i < count; ++i) purchase.push_back(&stock[first + i]);
    return true;
  }

  bool is_within_quota(const Job& job, const Decision& decision) {
    if (!planning_->quota().is_enabled()) return true;
    const PlannedBooking planned{decision.node,
                                 booking_for(job.first().id, *job.first().pod, decision)};
    if (follow_plan(planning_->placement(), job, nullptr, {&planned, 1})) return true;
    note(DemandOutcome::kQueueAtLimit);
    return false;
  }

  std::optional<Decision> find_open_node(const Pod& pod) {
    Placer& placer = planning_->placer();
    const Shape size = ledger_->shape_of(pod.request);
    const auto first = std::ranges::find_if(
        open_, [&](const Candidate* one) { return fits(ledger_->state(one->node), size); });
    if (first == open_.end()) return std::nullopt;
    std::optional<Decision> decision = placer.place_on(pod, (*first)->node, {});
    return decision ? decision : placer.place_among(pod, open_set_);
  }

  // The pod has been refused by the nodes that exist, so only the candidates are tried.
  void place_pod(const Job& job) {
    const Pod& pod = *job.first().pod;
    planning_->placer().begin_attempt(false);
    if (const auto decision = find_open_node(pod); decision && is_within_quota(job, *decision)) {
      book(job.first(), *decision);
      return;
    }
    const Quota& quota = planning_->quota();
    const auto blocker = quota.is_enabled()
                             ? quota.blocker(job.first().queue, job.cost(planning_->placement()))
                             : std::nullopt;
    // The root blocks a job for what is guaranteed to others, and a new node does help with that.
    if (blocker && blocker->queue != QueueTree::kRoot) {
      note(DemandOutcome::kQueueAtLimit);
      return;
    }
    for (const std::size_t shape : shapes_to_try()) {
      Purchase purchase;
      if (!add_to(purchase, shape, 1)) return;
      const std::size_t mark = transaction_.mark();
      transaction_.release(Booking::kUnknownPods, purchase.front()->node);
      const auto decision = planning_->placer().place_on(pod, purchase.front()->node, {});
      const bool is_placed = decision && is_within_quota(job, *decision);
      transaction_.undo_to(mark);
      if (!is_placed) continue;
      open(*purchase.front());
      book(job.first(), *decision);
      return;
    }
  }

  // Where the gang would go if these nodes were open too.
  std::optional<Assignments> try_with(const Job& job, std::span<const Candidate* const> purchase) {
    const std::size_t mark = transaction_.mark();
    for (const Candidate* one : purchase) transaction_.release(Booking::kUnknownPods, one->node);
    planning_->placer().begin_attempt(false);
    auto assignments = find_assignments(planning_->placement(), job, nullptr, {});
    transaction_.undo_to(mark);
    if (assignments) return std::move(*assignments);
    if (assignments.error().reason == Reason::kQueueAtLimit) note(DemandOutcome::kQueueAtLimit);
    return std::nullopt;
  }

  // Places the gang with the shortest beginning of `purchase` that is enough, if any is.
  bool buy_from(const Job& job, const Purchase& purchase) {
    std::optional<Assignments> best = try_with(job, purchase);
    if (!best) return false;
    // Usually all the nodes are needed, so one fewer is tried first.
    for (std::size_t too_few = 0, enough = purchase.size(); too_few + 1 < enough;) {
      const std::size_t count = enough == purchase.size() ? enough - 1 : (too_few + enough) / 2;
      std::optional<Assignments> found = try_with(job, std::span(purchase).first(count));
      (found ? enough : too_few) = count;
      if (found) best = std::move(found);
    }
    std::set<NodeId> used;
    for (const Assignment& one : *best) used.insert(one.decision.node);
    for (const Candidate* one : purchase) {
      if (used.contains(one->node)) open(*one);
    }
    for (const Assignment& one : *best) book(*one.member, one.decision);
    return true;
  }

  // Appends nodes for the gang's members that are cheaper on another shape than this one. Returns
  // false if a stock is too small.
  bool add_for_other_members(Purchase& purchase, std::size_t shape) {
    for (const std::vector<float>& nodes : demand().others) {
      const std::size_t other = cheapest_to_ask_for(nodes).value_or(shape);
      const bool is_needed = other != shape && !contains(purchase, other, &Candidate::shape);
      if (is_needed && !add_to(purchase, other, whole_nodes(nodes[other]))) return false;
    }
    return true;
  }

  // Tries to place the gang on new nodes of this shape. Returns true if that fails and the next
  // shape is worth trying.
  bool fails_with_shape(const Job& job, std::size_t shape) {
    const std::size_t estimate = whole_nodes(demand().nodes[shape]);
    if (allowance_.left_of(shape) < estimate) note(DemandOutcome::kAtMaximum);
    const PodConstraints& first = *job.first().pod->constraints;
    // The estimate does not know of rules that keep members apart, or of members that need another
    // shape.
    const bool may_need_more = !job.has_one_kind() || !first.affinity.is_default() ||
                               !first.ports.empty() || !first.resources.empty() ||
                               !job.groups.empty();
    for (const bool is_generous : {false, true}) {
      const std::size_t count = is_generous ? std::max(estimate, job.required.size()) : estimate;
      Purchase purchase;
      if (is_generous && !add_for_other_members(purchase, shape)) return false;
      if (!add_to(purchase, shape, count) || buy_from(job, purchase)) return false;
      if (!may_need_more) break;
    }
    return result_.placements.back().outcome != DemandOutcome::kQueueAtLimit;
  }

  void place_gang(const SchedulingUnit& unit) {
    Nominator::unbook_all(planning_->nominations_of(unit), transaction_);
    if (!open_.empty() && buy_from(unit.job, {})) return;
    if (const Backoff* backoff = find_or_null(state_->gang_backoffs, demand().gangs.front());
        backoff != nullptr && backoff->until > planning_->now()) {
      note(DemandOutcome::kUnavailable);
      return;
    }
    const std::vector<std::size_t> shapes = shapes_to_try();
    for (const std::size_t shape : shapes) {
      if (!fails_with_shape(unit.job, shape)) return;
    }
    // Groups that are too small by themselves may be enough together.
    Purchase purchase;
    for (const std::size_t shape : shapes) {
      const std::size_t estimate = whole_nodes(demand().nodes[shape]);
      if (allowance_.left_of(shape) < estimate && !add_to(purchase, shape, estimate)) return;
    }
    if (!purchase.empty()) buy_from(unit.job, purchase);
  }

  const PlanningContext* planning_;
  Ledger* ledger_;
  const AutoscalerState* state_;
  const CandidateNodes* candidates_;
  NodeAllowance allowance_;
  std::span<const Demand* const> jobs_;
  std::size_t position_ = 0;          // Of the job that is being placed.
  std::vector<std::int64_t> prices_;  // By shape.
  std::map<std::string_view, const GangScaleUp*> scale_ups_;

  Transaction transaction_;
  std::vector<const Candidate*> open_;  // In the order in which they were opened.
  NodeSet open_set_;
  std::vector<std::size_t> first_closed_;  // By shape: from here on, its whole stock is closed.
  NodePacking result_;
};

}  // namespace

NodePacking pack_on_new_nodes(const PlanningContext& planning, const AutoscalerState& state,
                              const CandidateNodes& candidates, NodeAllowance allowance,
                              std::span<const Demand* const> jobs) {
  return NodePacker(planning, state, candidates, std::move(allowance), jobs).run();
}

}  // namespace kerf
