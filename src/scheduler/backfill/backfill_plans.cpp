// The part of Backfill that finds the room for its reservations.

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/containers.h"
#include "scheduler/backfill/backfill.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/preemption/victim_search.h"

namespace kerf {
namespace {

// How often all nodes are searched. In between, a reservation moves only to nodes that were freed.
constexpr Millis kBetweenFullPlans{300'000};
// Planning takes time, so a gang of N pods above this size is planned at most once in N
// milliseconds.
constexpr std::size_t kLargeGang = 64;

}  // namespace

std::optional<DisruptionCost> Backfill::cost_of_waiting_for(const Booking& booking) const {
  const SchedulingPolicy& scheduling = *booking.constraints->scheduling;
  if (booking.state == BookingState::kTerminating) return DisruptionCost{.gone_by = *deps_.now};
  if (is_migration_reservation(*booking.constraints)) return std::nullopt;
  const std::optional<Millis> end = declared_end_of(booking);
  if (!end && (scheduling.reservation || scheduling.lifespan != Lifespan::kEnds)) {
    return std::nullopt;
  }
  DisruptionCost disruption{.gone_by = end && *end >= *deps_.now ? *end : DisruptionCost::kUnknown,
                            .gpu = booking.total_gpu(),
                            .pods = 1};
  // A pod that has run for a long time is likely to keep running for a long time.
  disruption.tie_breaker = DisruptionCost::by_start(booking.since);
  return disruption;
}

NodeSet Backfill::nodes_to_search(const Job& job, Head& head, const Nominator::Handle& old) const {
  const NodeIndex& index = deps_.ledger->nodes();
  if (!old || *deps_.now >= head.last_full_plan_at + kBetweenFullPlans) {
    head.last_full_plan_at = *deps_.now;
    return index.all();
  }
  NodeSet nodes = index.none();
  for (const auto& [node, booking] : old->plan.assignments) nodes.insert(index.rank_of(node));
  // A confined job can use a freed node only together with others of its domain.
  const std::string& level_name = job.topology.required_level;
  const TopologyLevel* level = level_name.empty() ? nullptr : &deps_.topology().level(level_name);
  for (const NodeId node : head.freed_nodes) {
    if (!deps_.ledger->has_node(node)) continue;
    nodes.insert(index.rank_of(node));
    const auto domain = level != nullptr ? level->domain_of(index.rank_of(node)) : std::nullopt;
    if (domain) (*level)[*domain].add_to(nodes);
  }
  return nodes;
}

std::optional<Plan> Backfill::plan_for(const Job& job, const NodeSet& nodes,
                                       std::span<const Nominator::Handle> ignored) const {
  Transaction without_them(*deps_.ledger);
  Nominator::unbook_all(ignored, without_them);
  const auto disruption = [this](NodeId /*node*/, const Booking& booking) {
    return cost_of_waiting_for(booking);
  };
  const VictimIndexing::Estimator estimator{{.waits = true}, disruption};
  return find_victims(
      deps_, *deps_.gangs, job, nodes,
      {.disruption_of = disruption,
       .indexing = VictimIndexing{deps_.victim_index, *deps_.now, estimator, estimator}});
}

// The first head may have the room of a further head of lower priority, or of any if it finds no
// other.
std::optional<Plan> Backfill::plan_for_head(PodId id, const Job& job,
                                            const Nominator::Handle& old) {
  const NodeSet nodes = nodes_to_search(job, heads_.at(id), old);
  std::vector<Nominator::Handle> all = deps_.nominator->backfills();
  std::erase_if(all, [](const Nominator::Handle& one) { return one->begins.has_value(); });
  std::vector<Nominator::Handle> ignored;
  for (const Nominator::Handle& one : all) {
    if (one == old ||
        (first_head_ == id && one->queue == job.first().queue && one->priority < job.priority())) {
      ignored.push_back(one);
    }
  }
  std::optional<Plan> plan = plan_for(job, nodes, ignored);
  if (plan || old || first_head_ != id || ignored.size() == all.size()) return plan;
  return plan_for(job, nodes, all);
}

bool Backfill::is_nearer(const Plan& plan, const Nomination& old) const {
  DisruptionCost remaining = deps_.nominator->remaining_disruption(old).value_or(DisruptionCost());
  if (remaining.gone_by < *deps_.now && remaining.pods > 0) {
    remaining.gone_by = DisruptionCost::kUnknown;
  }
  const auto nearness = [](const DisruptionCost& one) {
    return std::tuple(one.gone_by, one.gpu, one.pods);
  };
  return nearness(plan.disruption) < nearness(remaining);
}

void Backfill::clear_overlapping(const Plan& plan) const {
  if (deps_.nominator->backfills().empty()) return;
  const std::set<NodeId> nodes = plan.nodes();
  for (const Nominator::Handle& other : std::vector(deps_.nominator->backfills())) {
    if (!other->begins && other->plan.uses_any_of(nodes)) deps_.nominator->clear(other->first());
  }
}

bool Backfill::is_due_for_a_plan(PodId id) const {
  const Head& head = heads_.at(id);
  const Nominator::Handle old = reservation_of(id);
  if (!old) {
    return first_head_ == id ||
           (*deps_.now >= head.next_try_at && deps_.cache->any_pod_declares_run_time());
  }
  const std::size_t pods = old->plan.assignments.size();
  return !head.freed_nodes.empty() &&
         (pods <= kLargeGang ||
          *deps_.now >= head.planned_at + Millis(static_cast<std::int64_t>(pods)));
}

bool Backfill::update_reservation(PodId id) {
  if (!is_due_for_a_plan(id)) return false;
  const Nominator::Handle old = reservation_of(id);
  const SchedulingUnit unit = deps_.gang_admission->unit_of(id);
  std::optional<Plan> plan;
  if (!unit.refusal && !deps_.nominator->is_any_nominated(unit.pods) &&
      deps_.nominator->of({}, unit.rooms).empty()) {
    plan = plan_for_head(id, unit.job, old);
  }
  Head& head = heads_.at(id);
  head.freed_nodes.clear();
  head.planned_at = *deps_.now;
  if (first_head_ != id && (!plan || plan->disruption.gone_by == DisruptionCost::kUnknown)) {
    head.next_try_at = *deps_.now + kDeferral;
    if (old) deps_.nominator->clear(old->first());
    return old != nullptr;
  }
  if (!plan && !old) defer(id);
  if (!plan || (old && !is_nearer(*plan, *old))) return false;
  if (old) deps_.nominator->clear(old->first());
  if (first_head_ == id) clear_overlapping(*plan);
  if (plan->victims.empty()) deps_.queue->requeue(id);
  deps_.nominator->put(
      {Nomination::Kind::kBackfill, unit.job.first().queue, unit.job.priority(), std::move(*plan)});
  head.reservation = deps_.nominator->backfills().back();
  return true;
}

bool Backfill::update_reservations() {
  bool has_changed = first_head_ && update_reservation(*first_head_);
  for (const auto& [id, head] : heads_) {
    if (id != first_head_) has_changed |= update_reservation(id);
  }
  return has_changed;
}

}  // namespace kerf
