#include "scheduler/backfill/backfill.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/containers.h"
#include "scheduler/framework/deadline.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/preemption/victim_search.h"

namespace kerf {
namespace {

constexpr Millis kDeferral{60'000};
constexpr Millis kAfterAFailedPlan{100};
// How often all nodes are searched. In between, the reservation moves only to nodes that were
// freed.
constexpr Millis kBetweenFullPlans{300'000};
// Planning takes time, so a gang of N pods above this size is planned at most once in N
// milliseconds.
constexpr std::size_t kLargeGang = 64;

}  // namespace

bool Backfill::has_waited_long_enough(const BlockedJob& blocked) const {
  return blocked.since + *deps_.options->keep_room_after <= *deps_.now;
}

bool Backfill::is_head(const SchedulingUnit& unit) const {
  return head_ && contains(unit.pods, *head_, &QueuedPod::id);
}

bool Backfill::could_get_quota(const Job& job) const {
  const Quota& quota = *deps_.quota;
  const QueueId queue = job.first().queue;
  if (!quota.holds_anything_that_ends(quota.tree()[queue].path.back())) return false;
  const Request& request = job.first().pod->request;
  if (job.required.size() > 1 || request.gpu.is_none()) {
    return quota.allows_eventually(queue, job.cost(deps_));
  }
  return std::ranges::any_of(
      quota.cost_model().gpu_types(), [&](const CostModel::GpuType& gpu_type) {
        return deps_.placer->index().shape_of(request).accepts(gpu_type.id) &&
               quota.allows_eventually(queue, job.cost(deps_, &gpu_type));
      });
}

void Backfill::note_waiting(const SchedulingUnit& unit, bool wants_quota,
                            bool is_within_guarantee) {
  if (!deps_.options->keep_room_after) return;
  const auto is_known = [this](QueuedPod one) {
    return blocked_jobs_.find(one.id) != nullptr || deferred_until_.contains(one.id);
  };
  const auto* known = std::ranges::find_if(unit.pods, is_known);
  const QueuedPod queued = known != unit.pods.end() ? *known : unit.pods.front();
  const QueueId queue = unit.job.first().queue;
  if (const Millis* until = find_or_null(deferred_until_, queued.id)) {
    if (*deps_.now < *until) return;
    deferred_until_.erase(queued.id);
  }
  if (wants_quota && !could_get_quota(unit.job)) {
    forget(queued.id);
    return;
  }
  if (const Nominator::Handle own = is_head(unit) ? deps_.nominator->backfill() : nullptr;
      own && !wants_quota && !deps_.nominator->remaining_disruption(*own)) {
    // Every pod that the head waited for has ended, and it still does not fit.
    if (own->plan.victims.empty()) {
      defer(queued.id);
      return;
    }
    deps_.nominator->clear(own->first());
  }
  if (wants_quota && is_head(unit)) clear_head();

  const BlockedJob* old = blocked_jobs_.find(queued.id);
  const Millis since = old != nullptr ? old->since : *deps_.now;
  if (blocked_jobs_.put({queued.id, queue, since, wants_quota, is_within_guarantee,
                         queued.pod->priority, queued.pod->created, queued.pod->name})) {
    reserved_quota_.erase(queue);
    if (head_ != queued.id) {
      set_if_earlier(choose_head_at_, since + *deps_.options->keep_room_after);
    }
  }
}

void Backfill::forget(PodId id) {
  deferred_until_.erase(id);
  const BlockedJob* known = blocked_jobs_.find(id);
  if (known == nullptr) return;
  const QueueId queue = known->queue;
  if (head_ == id) clear_head();
  if (!blocked_jobs_.erase(id)) return;
  reserved_quota_.erase(queue);
  freed_quota_.insert(queue);
  set_if_earlier(choose_head_at_, *deps_.now);
}

void Backfill::clear_head() {
  if (const Nominator::Handle own = deps_.nominator->backfill()) {
    deps_.nominator->clear(own->first());
  }
  head_.reset();
  freed_nodes_.clear();
  set_if_earlier(choose_head_at_, *deps_.now);
}

void Backfill::defer(PodId id) {
  forget(id);
  deferred_until_[id] = *deps_.now + kDeferral;
  choose_head_at_ = *deps_.now + kAfterAFailedPlan;
}

void Backfill::note_freed_nodes(const std::set<NodeId>& nodes) {
  if (head_) freed_nodes_.insert(nodes.begin(), nodes.end());
}

void Backfill::choose_head_if_due() {
  if (!choose_head_at_ || *choose_head_at_ > *deps_.now) return;
  choose_head_at_.reset();
  const BlockedJob* head = head_ ? blocked_jobs_.find(*head_) : nullptr;
  const BlockedJob* best = nullptr;
  blocked_jobs_.for_each_first([&](const BlockedJob& first) {
    if (!has_waited_long_enough(first)) {
      set_if_earlier(choose_head_at_, first.since + *deps_.options->keep_room_after);
      return;
    }
    // Fair order changes all the time, so it is not enough to replace the current head.
    const bool may_be_head =
        head == nullptr ||
        (first.queue == head->queue ? first.priority > head->priority
                                    : first.is_within_guarantee && !head->is_within_guarantee);
    if (!first.wants_quota && may_be_head &&
        (best == nullptr || deps_.order->precedes(first.queue, best->queue))) {
      best = &first;
    }
  });
  if (best == nullptr) return;
  const std::optional<Millis> next_choice = choose_head_at_;
  clear_head();
  choose_head_at_ = next_choice;
  head_ = best->id;
  deps_.queue->requeue(best->id);
}

std::optional<DisruptionCost> Backfill::cost_of_waiting_for(const Booking& booking) const {
  const SchedulingPolicy& scheduling = *booking.constraints->scheduling;
  if (booking.state == BookingState::kTerminating) return DisruptionCost{.gone_by = *deps_.now};
  if (is_migration_reservation(*booking.constraints)) return std::nullopt;
  std::optional<Millis> end =
      scheduling.reservation ? scheduling.reservation->expires : std::nullopt;
  if (scheduling.run_time) end = booking.since + *scheduling.run_time;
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

std::optional<Plan> Backfill::plan_for(const Job& job, const Nominator::Handle& old) {
  const NodeIndex& index = deps_.ledger->nodes();
  NodeSet nodes = index.none();
  if (old && *deps_.now < last_full_plan_at_ + kBetweenFullPlans) {
    for (const auto& [node, booking] : old->plan.assignments) nodes.insert(index.rank_of(node));
    for (const NodeId node : freed_nodes_) {
      if (deps_.ledger->has_node(node)) nodes.insert(index.rank_of(node));
    }
  } else {
    last_full_plan_at_ = *deps_.now;
    nodes = index.all();
  }
  Transaction without_old(*deps_.ledger);
  if (old) Nominator::unbook(*old, without_old);
  const auto disruption = [this](NodeId /*node*/, const Booking& booking) {
    return cost_of_waiting_for(booking);
  };
  const VictimIndexing::Estimator estimator{{.waits = true}, disruption};
  return find_victims(
      deps_, *deps_.gangs, job, nodes,
      {.disruption_of = disruption,
       .indexing = VictimIndexing{deps_.victim_index, *deps_.now, estimator, estimator}});
}

bool Backfill::update_reservation() {
  const Nominator::Handle old = deps_.nominator->backfill();
  if (!head_ || (old && freed_nodes_.empty())) return false;
  if (old && old->plan.assignments.size() > kLargeGang &&
      *deps_.now < planned_at_ + Millis(std::ssize(old->plan.assignments))) {
    return false;
  }
  const SchedulingUnit unit = deps_.gang_admission->unit_of(*head_);
  std::optional<Plan> plan;
  if (!unit.refusal && !deps_.nominator->is_any_nominated(unit.pods) &&
      deps_.nominator->of({}, unit.rooms).empty()) {
    plan = plan_for(unit.job, old);
  }
  freed_nodes_.clear();
  planned_at_ = *deps_.now;
  if (!plan && !old) defer(*head_);
  if (!plan) return false;
  if (old) {
    DisruptionCost remaining =
        deps_.nominator->remaining_disruption(*old).value_or(DisruptionCost());
    if (remaining.gone_by < *deps_.now && remaining.pods > 0) {
      remaining.gone_by = DisruptionCost::kUnknown;
    }
    const auto nearness = [](const DisruptionCost& one) {
      return std::tuple(one.gone_by, one.gpu, one.pods);
    };
    if (nearness(plan->disruption) >= nearness(remaining)) return false;
    deps_.nominator->clear(old->first());
  }
  if (plan->victims.empty()) deps_.queue->requeue(*head_);
  deps_.nominator->put(
      {Nomination::Kind::kBackfill, unit.job.first().queue, unit.job.priority(), std::move(*plan)});
  return true;
}

std::optional<Millis> Backfill::expected_start() const {
  const Nominator::Handle& own = deps_.nominator->backfill();
  const auto remaining = own ? deps_.nominator->remaining_disruption(*own) : std::nullopt;
  if (!remaining || remaining->gone_by == DisruptionCost::kUnknown ||
      remaining->gone_by < *deps_.now) {
    return std::nullopt;
  }
  return remaining->gone_by;
}

std::optional<Millis> Backfill::time_until_start() const {
  const std::optional<Millis> start = expected_start();
  return start ? std::optional(*start - *deps_.now) : std::nullopt;
}

bool Backfill::ends_in_time(std::optional<Millis> run_time) const {
  return run_time && time_until_start() >= run_time;
}

const ReservedQuota* Backfill::quota_reserved_in(QueueId queue, const SchedulingUnit* unit) {
  const BlockedJob* first = deps_.quota->is_enabled() ? blocked_jobs_.first_of(queue) : nullptr;
  if (first == nullptr || !has_waited_long_enough(*first) ||
      (!first->wants_quota && !deps_.nominator->backfill())) {
    return nullptr;
  }
  if (unit != nullptr &&
      (!first->precedes(unit->pods.front()) || contains(unit->pods, first->id, &QueuedPod::id) ||
       (head_ == first->id && ends_in_time(unit->job.run_time())))) {
    return nullptr;
  }
  CachedReservedQuota& known = reserved_quota_[queue];
  if (known.id != first->id || known.generation != deps_.quota->generation()) {
    const SchedulingUnit first_unit = deps_.gang_admission->unit_of(first->id);
    known = {first->id, deps_.quota->generation(), {first->name, deps_.quota->cost_model().zero()}};
    if (!first_unit.refusal) known.reserved.cost = first_unit.job.cost(deps_);
  }
  return &known.reserved;
}

std::vector<std::pair<QueueId, PodId>> Backfill::firsts_wanting_quota() const {
  std::vector<std::pair<QueueId, PodId>> firsts;
  blocked_jobs_.for_each_first([&firsts](const BlockedJob& first) {
    if (first.wants_quota) firsts.emplace_back(first.queue, first.id);
  });
  return firsts;
}

}  // namespace kerf
