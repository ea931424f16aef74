#include "scheduler/preemption/preemptor.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "base/containers.h"
#include "scheduler/framework/deadline.h"

namespace kerf {
namespace {

constexpr Millis kBetweenReviews{2000};
// A review in which many pods fail puts off the next one, so reviews take a bounded part of the
// time.
constexpr Millis kPausePerFailure{20};
// A search that is cut off this often runs to its end, since the cluster may be changing faster
// than it advances.
constexpr int kMaxCutOffs = 200;

}  // namespace

bool Preemptor::might_help(const SmallestJob& smallest) const {
  const Pod& pod = smallest.pod;
  const Quota& quota = *deps_.quota;
  const std::vector<Nominator::Handle>& backfills = deps_.nominator->backfills();
  const auto is_outranked = [&](const Nominator::Handle& one) {
    return one->queue == smallest.queue && one->priority < pod.priority;
  };
  if (std::ranges::any_of(backfills, is_outranked)) return true;
  const bool may_evict = deps_.options->preempts && pod.constraints->scheduling->may_preempt;
  if (may_evict && quota.has_pod_below(smallest.queue, pod.priority)) return true;
  if (!quota.is_enabled() || (!may_evict && backfills.empty())) return false;
  Job alone;
  alone.required.push_back({PodId(), &pod, smallest.queue});
  return rights_of(alone) != 0;
}

Quota::ReclaimRights Preemptor::rights_of(const Job& job) const {
  Quota::ReclaimRights rights = 0;
  for (const ReclaimScope& scope : reclaim_scopes_of(job)) rights |= scope.rights;
  return rights;
}

bool Preemptor::is_within_guarantee(const Job& job) const {
  return (rights_of(job) & Quota::kByGuarantee) != 0;
}

bool Preemptor::outranks(const Job& job, const Nomination& reservation) const {
  const Quota& quota = *deps_.quota;
  const Quota::ReclaimRights rights = rights_of(job);
  if ((rights & Quota::kByGuarantee) != 0) return true;
  if ((rights & Quota::kFromSpentQueues) != 0 && quota.tree()[reservation.queue].is_over_budget) {
    return true;
  }
  // A job that is larger than its queue's share cannot preempt, so it depends on its reservation.
  if ((rights & Quota::kByFairShare) == 0 || reservation.begins) return false;
  Amounts cost = quota.cost_model().zero();
  for (const auto& [node, booking] : reservation.plan.assignments) {
    add_to(cost, quota.cost_model().of(node, booking));
  }
  return !quota.is_below_fair_share(reservation.queue, cost);
}

std::vector<Preemptor::ReclaimScope> Preemptor::reclaim_scopes_of(const Job& job) const {
  const Quota& quota = *deps_.quota;
  if (!quota.is_enabled() || !job.has_one_queue()) return {{}};
  const QueueId queue = job.first().queue;
  const Request& request = job.first().pod->request;
  if (request.gpu.is_none()) return {{quota.guarantees_covering(queue, job.cost(deps_))}};

  std::vector<std::pair<Quota::ReclaimRights, const CostModel::GpuType*>> gpu_types;
  std::set<Quota::ReclaimRights> different;
  bool all_are_allowed = true;
  const Quota::ReclaimRights from_idle_pods =
      deps_.eligibility->has_idle_pods() ? Quota::kFromIdlePods : 0;
  for (const CostModel::GpuType& gpu_type : quota.cost_model().gpu_types()) {
    if (!deps_.placer->index().shape_of(request).accepts(gpu_type.id)) continue;
    const Amounts cost = job.cost(deps_, &gpu_type);
    // A gang may be too large for the limit of any one model, and yet fit across them.
    const bool is_allowed = job.required.size() > 1 || quota.is_below_limits(queue, cost);
    all_are_allowed &= is_allowed;
    if (!is_allowed) continue;
    gpu_types.emplace_back(quota.rights_of(queue, cost) | from_idle_pods, &gpu_type);
    different.insert(gpu_types.back().first);
  }
  std::vector<ReclaimScope> all;
  for (const Quota::ReclaimRights rights : different) {
    ReclaimScope& scope = all.emplace_back(ReclaimScope{rights});
    for (const auto& [own, gpu_type] : gpu_types) {
      if ((own & rights) == rights) scope.model_names.push_back(gpu_type->model_name);
    }
    if (all_are_allowed && scope.model_names.size() == gpu_types.size()) scope.model_names.clear();
  }
  return all;
}

bool Preemptor::would_borrow_in_place_of(const Job& job,
                                         std::span<const BookingRef> bookings) const {
  Transaction without_them(*deps_.ledger);
  MilliGpu growth = job.total_gpu();
  for (const auto& [node, pod] : bookings) {
    const Booking* booking = deps_.ledger->find_booking(node, pod);
    if (booking == nullptr) continue;
    growth -= booking->total_gpu();
    without_them.release(pod, node);
  }
  return growth > MilliGpu() && (rights_of(job) & (Quota::kByGuarantee | Quota::kByFairShare)) == 0;
}

// Room that was reclaimed for a guarantee does not go to a job that would borrow with it. The other
// queue would reclaim from that job, the first job would reclaim again, and so on without end.
bool Preemptor::may_displace(const Job& job, const Nomination& nomination) const {
  if (!reclaimers_.contains(nomination.first())) return true;
  std::vector<BookingRef> bookings;
  bookings.reserve(nomination.plan.assignments.size());
  for (const auto& [node, booking] : nomination.plan.assignments) {
    bookings.push_back({node, booking.pod});
  }
  return !would_borrow_in_place_of(job, bookings);
}

// See may_displace(). Nobody would reclaim from the job unless another queue waits below its
// guarantee. A job without GPUs has no guarantee at all, so it may itself have been the victim of
// another queue's reclaim, which it would pass on in a circle.
bool Preemptor::would_undo_a_reclaim(const Job& job, const Plan& plan) const {
  if (reclaimers_.empty()) return false;
  std::vector<BookingRef> own;
  for (const Victim& victim : plan.victims) {
    if (victim.booking.state == BookingState::kRunning &&
        deps_.quota->queue_of(victim.booking) == job.first().queue) {
      own.push_back({victim.node, victim.booking.pod});
    }
  }
  const auto could_reclaim = [&](QueueId queue) {
    return queue != job.first().queue && deps_.quota->has_idle_guarantee(queue);
  };
  if (std::ranges::none_of(own, [this](BookingRef one) { return reclaimers_.contains(one.pod); })) {
    return false;
  }
  const auto is_of_another_queue = [&job](const auto& reclaimer) {
    return reclaimer.second != job.first().queue;
  };
  if (job.first().pod->request.gpu.is_none()) {
    return !is_within_guarantee(job) && std::ranges::any_of(reclaimers_, is_of_another_queue);
  }
  return deps_.queue->unschedulable().has_pods_in(could_reclaim) &&
         would_borrow_in_place_of(job, own);
}

// A gang is evicted whole even if only a part of it borrows, so a reclaim can take a queue below
// its guarantee. Where two guarantees do not fit side by side, the queues would then take turns for
// ever.
bool Preemptor::would_reclaim_from_a_reclaimer(const Job& job, const Plan& plan) const {
  std::set<QueueId> queues;
  for (const Victim& victim : plan.victims) {
    const QueueId* queue = find_or_null(reclaimers_, victim.booking.pod);
    if (queue != nullptr && *queue != job.first().queue &&
        victim.booking.state == BookingState::kRunning) {
      queues.insert(*queue);
    }
  }
  if (queues.empty()) return false;
  Transaction without_victims(*deps_.ledger);
  for (const Victim& victim : plan.victims) {
    without_victims.release(victim.booking.pod, victim.node);
  }
  return std::ranges::any_of(
             queues, [this](QueueId queue) { return deps_.quota->has_idle_guarantee(queue); }) &&
         std::ranges::any_of(plan.victims, [](const Victim& victim) {
           return !victim.booking.constraints->scheduling->gang.empty();
         });
}

// The two rules above judge a whole plan. If they forbid the cheapest one, a second search spares
// every pod that has reclaimed, so that neither can forbid its result.
std::optional<Plan> Preemptor::cheapest_in(const ReclaimScope& scope, const Job& job,
                                           const NodeSet& nodes, Waiver waiver, Search& search) {
  VictimSearchRules rules = deps_.eligibility->rules_for(job, scope.rights, waiver);
  rules.model_names = scope.model_names;
  const auto find = [&](Reclaimers reclaimers) {
    rules.progress = &search.passes[{scope.rights, waiver, reclaimers}];
    rules.progress->budget = search.work;
    auto plan = find_victims(deps_, *deps_.gangs, job, nodes, rules);
    search.is_cut_off = rules.progress->is_cut_off;
    return plan;
  };
  auto plan = find(Reclaimers::kMayBeVictims);
  if (!plan || (!would_undo_a_reclaim(job, *plan) && !would_reclaim_from_a_reclaimer(job, *plan))) {
    return plan;
  }
  deps_.placer->narrow_failure_scope(FailureScope::kThisJob);
  rules.disruption_of = [this, usual = rules.disruption_of](NodeId node, const Booking& booking) {
    const bool is_spared =
        booking.state == BookingState::kRunning && reclaimers_.contains(booking.pod);
    return is_spared ? std::nullopt : usual(node, booking);
  };
  return find(Reclaimers::kAreSpared);
}

std::optional<Plan> Preemptor::cheapest(const Job& job, const NodeSet& nodes,
                                        std::span<const ReclaimScope> scopes, Waiver waiver,
                                        Search& search) {
  std::optional<Plan> best;
  for (const ReclaimScope& scope : scopes) {
    auto plan = cheapest_in(scope, job, nodes, waiver, search);
    if (plan && (!best || plan->disruption < best->disruption)) best = std::move(plan);
    if (search.is_cut_off) {
      search.is_cut_off = !best;
      break;
    }
  }
  return best;
}

tl::expected<Plan, Preemptor::Failure> Preemptor::plan_in_passes(const Job& job,
                                                                 const NodeSet& nodes,
                                                                 Search& search) {
  std::vector<ReclaimScope> scopes = reclaim_scopes_of(job);
  if (job.first_waiting().pod->nominated_node.empty() &&
      !deps_.quota->has_pod_below(job.first().queue, job.priority())) {
    std::erase_if(scopes, [](const ReclaimScope& scope) { return scope.rights == 0; });
  }
  const bool has_budgets = !deps_.object_store->all<DisruptionBudget>().empty();
  if (auto plan = cheapest(job, nodes, scopes, Waiver::kNone, search)) return std::move(*plan);

  if (const auto ignoring_budgets = has_budgets && !search.is_cut_off
                                        ? cheapest(job, nodes, scopes, Waiver::kBudgets, search)
                                        : std::nullopt) {
    DisruptionBudgets budgets = deps_.eligibility->budgets_left();
    for (const Victim& victim : ignoring_budgets->victims) {
      if (!victim.booking.counts_against_budgets()) continue;
      budgets.spend(*victim.booking.constraints);
      if (const auto* broken = budgets.broken_for(*victim.booking.constraints)) {
        return tl::unexpected(Failure{broken->name});
      }
    }
  }
  const bool is_any_too_young = deps_.victim_index->next_end_of_protection() > *deps_.now;
  const auto later = is_any_too_young && !search.is_cut_off
                         ? cheapest(job, nodes, scopes, Waiver::kMinRunTime, search)
                         : std::nullopt;
  Failure failure{.is_unfinished = search.is_cut_off};
  for (const Victim& victim : later ? std::span(later->victims) : std::span<const Victim>()) {
    const Millis least = deps_.eligibility->min_run_time_of(victim.booking);
    if (least > Millis()) {
      failure.min_run_time = std::max(failure.min_run_time.value_or(least), least);
    }
  }
  return tl::unexpected(failure);
}

tl::expected<Plan, Preemptor::Failure> Preemptor::plan(const Job& job, const NodeSet& nodes,
                                                       const WorkBudget* work) {
  const auto may_preempt = [](const JobMember& member) {
    return member.pod->constraints->scheduling->may_preempt;
  };
  if (!deps_.options->preempts || !std::ranges::all_of(job.required, may_preempt)) {
    return tl::unexpected(Failure());
  }

  Search search{.changes_at_start = changes_};
  if (auto earlier = searches_.extract(job.first_waiting().id)) {
    search = std::move(earlier.mapped());
  }
  if (std::exchange(search.layout_version, deps_.ledger->layout_version()) !=
      deps_.ledger->layout_version()) {
    search.passes.clear();
  }
  search.work = search.cut_offs < kMaxCutOffs ? work : nullptr;
  search.is_cut_off = false;
  deps_.placer->narrow_failure_scope(search.failure_scope);

  auto plan = plan_in_passes(job, nodes, search);
  if (search.is_cut_off) {
    ++search.cut_offs;
    search.failure_scope = deps_.placer->failure_scope();
    searches_.emplace(job.first_waiting().id, std::move(search));
    return plan;
  }
  // The nodes that were ruled out in earlier steps may have changed since.
  if (!plan && search.changes_at_start != changes_) schedule_review();
  if (const auto end = deps_.victim_index->next_end_of_protection(); end > *deps_.now) {
    set_if_earlier(review_at_, end);
  }
  return plan;
}

action::Evict Preemptor::eviction_for(const Job& job, const Victim& victim,
                                      Quota::ReclaimRights rights) const {
  using enum EvictionCause;
  const Quota& quota = *deps_.quota;
  const PodId id = victim.booking.pod;
  const std::string& name = job.gang.empty() ? job.first().pod->name : job.gang;
  const QueueId queue = quota.queue_of(victim.booking);
  if ((rights & Quota::kFromIdlePods) != 0 && deps_.eligibility->is_idle(id)) {
    return {id, kIdlePreempted, name};
  }
  if (queue == job.first().queue) return {id, kPriority, name};
  const bool is_by_fair_share = (rights & Quota::kByFairShare) != 0 &&
                                !quota.reclaims_by_guarantee(job.first().queue, rights, queue);
  EvictionCause cause = is_by_fair_share ? kFairShare : kReclaim;
  if ((rights & Quota::kFromSpentQueues) != 0 && quota.tree()[queue].is_over_budget) {
    cause = kOverBudget;
  }
  return {id, cause, quota.tree()[job.first().queue].name, name};
}

void Preemptor::preempt(const Job& job, Plan plan) {
  const JobMember& first = job.first();
  const Quota::ReclaimRights rights = rights_of(job);
  std::vector<action::Evict> evictions;
  Millis evict_at = *deps_.now;
  for (const Victim& victim : plan.victims) {
    const Booking& booking = victim.booking;
    if (booking.state == BookingState::kTerminating) {
      // The room of a pod that is only warned is not certain, so nobody is evicted before it.
      if (const auto* notice = deps_.notices->preemption_of(booking.pod)) {
        evict_at = std::max(evict_at, notice->at);
      }
      continue;
    }
    std::optional<PodId> reservation = booking.pod;
    if (booking.state != BookingState::kReserved) {
      evictions.push_back(eviction_for(job, victim, rights));
      evict_at = std::max(evict_at, deps_.notices->end_of_notice(
                                        booking.pod, deps_.notices->notice_of(booking.pod)));
      // Otherwise the victim's room would go back to its reusable reservation, and from there to
      // its successor.
      reservation = deps_.reservations->taken_by(booking.pod);
      if (!reservation || deps_.quota->queue_of(booking) == first.queue ||
          contains(first.reservations, *reservation, &BookingRef::pod)) {
        continue;
      }
    }
    // It may have ended already, together with a pod that had taken it.
    if (!deps_.reservations->is_retired(*reservation)) {
      deps_.terminator->end_reservation(*reservation, action::Release::Cause::kReclaimed);
    }
  }
  for (action::Evict& eviction : evictions) {
    if (!eviction.preemptor.empty()) note_reclaimer(job);
    if (evict_at == *deps_.now) {
      deps_.evictions->evict(std::move(eviction));
      continue;
    }
    deps_.terminator->mark_terminating(eviction.pod, true);
    deps_.eligibility->note_evicted(eviction.pod);
    deps_.notices->put(
        {std::move(eviction), evict_at, *deps_.now, evict_at, job.first_waiting().id});
  }
  deps_.nominator->put(
      {Nomination::Kind::kPreemption, first.queue, job.priority(), std::move(plan)});
}

void Preemptor::note_reclaimer(const Job& job) {
  if (reclaimers_.contains(job.first_waiting().id)) return;
  for (const JobMember& member : job.required) {
    if (!is_an_absent_member(member.id)) reclaimers_[member.id] = job.first().queue;
  }
}

void Preemptor::note_change() {
  ++changes_;
  deps_.evictions->retry_postponed();
  schedule_review();
}

Millis Preemptor::pause_between_reviews() const {
  return std::max(kBetweenReviews,
                  kPausePerFailure * deps_.queue->unschedulable().failures_in_review());
}

void Preemptor::schedule_review() {
  set_if_earlier(review_at_, reviewed_at_ ? *reviewed_at_ + pause_between_reviews() : *deps_.now);
}

void Preemptor::review_if_due() {
  if (!review_at_ || *review_at_ > *deps_.now) return;
  // More pods may have failed in the last review since this one was scheduled.
  if (const Millis pause = pause_between_reviews();
      reviewed_at_ && pause > kBetweenReviews && *reviewed_at_ + pause > *deps_.now) {
    review_at_ = *reviewed_at_ + pause;
    return;
  }
  review_at_.reset();
  reviewed_at_ = *deps_.now;
  // A review that is still under way may have passed pods that could preempt by now.
  if (!deps_.queue->unschedulable().start_review()) schedule_review();
}

}  // namespace kerf
