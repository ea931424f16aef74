#include "scheduler/preemption/preemptor.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/containers.h"
#include "scheduler/framework/deadline.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

constexpr Millis kBetweenReviews{2000};
// How long a pod is no victim after its eviction has failed, so that the next plan looks elsewhere.
constexpr Millis kExemptAfterFailure{60'000};
// The priority of the PriorityClass system-cluster-critical.
constexpr std::int32_t kCriticalPriority = 2'000'000'000;

// The room of a pod that has taken a reusable reservation goes back to that reservation. So it is
// of use only to an owner of the reservation, or to a job that may reclaim that from the same
// queue.
bool would_free_room_for(const Preemptor::Dependencies& deps, const Job& job, PodId victim,
                         QueueId victims_queue) {
  const std::optional<PodId> id = deps.reservations->taken_by(victim);
  if (!id) return true;
  const PodConstraints& reservation = *deps.cache->constraints_of(*id);
  return is_owner(*job.first().pod, reservation) ||
         (victims_queue != job.first().queue && victims_queue == deps.quota->queue_of(reservation));
}

}  // namespace

bool Preemptor::might_help(const SchedulingQueue::WaitingPod& waiting_pod) const {
  const Pod& pod = *waiting_pod.queued.pod;
  const Quota& quota = *deps_.quota;
  const Nominator& nominations = *deps_.nominator;
  const Nominator::Handle& first = nominations.backfill();
  if (first && first->queue == waiting_pod.queue && first->priority < pod.priority) return true;
  const bool may_evict = deps_.options->preempts && pod.constraints->scheduling->may_preempt;
  if (may_evict && quota.has_pod_below(waiting_pod.queue, pod.priority)) return true;
  if (!quota.is_enabled() || (!may_evict && !first)) return false;
  Job alone;
  alone.required.push_back({waiting_pod.queued.id, &pod, waiting_pod.queue});
  return is_within_guarantee(alone);
}

bool Preemptor::is_within_guarantee(const Job& job) const {
  return std::ranges::any_of(reclaim_scopes_of(job),
                             [](const ReclaimScope& one) { return one.guarantees != 0; });
}

std::vector<Preemptor::ReclaimScope> Preemptor::reclaim_scopes_of(const Job& job) const {
  const Quota& quota = *deps_.quota;
  if (!quota.is_enabled() || !job.has_one_queue()) return {{}};
  const QueueId queue = job.first().queue;
  const Request& request = job.first().pod->request;
  if (request.gpu.is_none()) return {{quota.guarantees_covering(queue, job.cost(deps_))}};

  std::vector<std::pair<Quota::GuaranteeMask, const CostModel::GpuType*>> gpu_types;
  std::set<Quota::GuaranteeMask> different;
  bool all_are_allowed = true;
  for (const CostModel::GpuType& gpu_type : quota.cost_model().gpu_types()) {
    if (!deps_.placer->index().shape_of(request).accepts(gpu_type.id)) continue;
    const Amounts cost = job.cost(deps_, &gpu_type);
    // A gang may be too large for the limit of any one model, and yet fit across them.
    const bool is_allowed = job.required.size() > 1 || quota.is_below_limits(queue, cost);
    all_are_allowed &= is_allowed;
    if (!is_allowed) continue;
    gpu_types.emplace_back(quota.guarantees_covering(queue, cost), &gpu_type);
    different.insert(gpu_types.back().first);
  }
  std::vector<ReclaimScope> all;
  for (const Quota::GuaranteeMask guarantees : different) {
    ReclaimScope& scope = all.emplace_back(ReclaimScope{guarantees});
    for (const auto& [own, gpu_type] : gpu_types) {
      if ((own & guarantees) == guarantees) scope.model_names.push_back(gpu_type->model_name);
    }
    if (all_are_allowed && scope.model_names.size() == gpu_types.size()) scope.model_names.clear();
  }
  return all;
}

std::optional<DisruptionCost> Preemptor::disruption_of(const Job& job, std::int32_t priority,
                                                       Quota::GuaranteeMask guarantees, NodeId node,
                                                       const Booking& booking) {
  if (booking.state == BookingState::kTerminating) return DisruptionCost{.seconds_run = 1};
  const bool is_lower = booking.state == BookingState::kRunning && booking.priority < priority;
  const SchedulingPolicy& scheduling = *booking.constraints->scheduling;
  if ((!is_lower && guarantees == 0) || scheduling.lifespan == Lifespan::kPartOfNode ||
      booking.priority >= kCriticalPriority) {
    return std::nullopt;
  }
  const Quota& quota = *deps_.quota;
  const QueueId queue = quota.queue_of(booking);
  const bool may_take = queue == job.first().queue
                            ? is_lower && job.has_one_queue()
                            : guarantees != 0 &&
                                  !(scheduling.other_scheduler && queue == QueueTree::kUnqueued) &&
                                  quota.may_reclaim(job.first().queue, guarantees, queue,
                                                    quota.cost_model().of(node, booking));
  if (!may_take || deps_.queue->is_assumed(booking.pod) ||
      !would_free_room_for(deps_, job, booking.pod, queue)) {
    return std::nullopt;
  }

  Millis safe_until =
      booking.since + quota.tree()[queue].min_run_time.value_or(deps_.options->min_run_time);
  // Without a minimum run time, `since` is ignored: the API server's clock may be ahead of ours.
  if (safe_until == booking.since) safe_until = *deps_.now;
  if (const Millis* exempt_until = find_or_null(exempt_until_, booking.pod)) {
    safe_until = std::max(safe_until, *exempt_until);
  }
  if (safe_until > *deps_.now) {
    set_if_earlier(review_at_, safe_until);
    return std::nullopt;
  }
  return DisruptionCost{
      .top_priority = booking.priority,
      .gpu = booking.total_gpu(),
      .pods = 1,
      .seconds_run = 1 + (std::max(*deps_.now - booking.since, Millis()).count() / 1000)};
}

DisruptionBudgets Preemptor::budgets_left() const {
  DisruptionBudgets budgets(*deps_.object_store);
  for (const PodId id : evicting_) {
    const PodConstraints& constraints = *deps_.cache->constraints_of(id);
    if (!constraints.terminating && !deps_.cache->is_pending(id)) budgets.spend(constraints);
  }
  return budgets;
}

std::optional<Plan> Preemptor::cheapest(const Job& job, std::span<const NodeId> nodes,
                                        std::span<const ReclaimScope> all,
                                        const std::optional<DisruptionBudgets>& budgets) {
  const std::int32_t priority = job.priority();
  std::optional<Plan> best;
  for (const ReclaimScope& scope : all) {
    if (scope.guarantees == 0 && job.first().pod->nominated_node.empty() &&
        !deps_.quota->has_pod_below(job.first().queue, priority)) {
      continue;
    }
    const auto disruption = [&](NodeId node, const Booking& booking) {
      return disruption_of(job, priority, scope.guarantees, node, booking);
    };
    auto plan = find_victims(deps_, *deps_.gangs, job, nodes,
                             {disruption, budgets, scope.model_names, true});
    if (plan && (!best || plan->disruption < best->disruption)) best = std::move(plan);
  }
  return best;
}

tl::expected<Plan, std::string> Preemptor::plan(const Job& job, std::span<const NodeId> nodes) {
  const auto may_preempt = [](const JobMember& member) {
    return member.pod->constraints->scheduling->may_preempt;
  };
  if (!deps_.options->preempts || !std::ranges::all_of(job.required, may_preempt)) {
    return tl::unexpected(std::string());
  }
  const std::vector<ReclaimScope> scopes = reclaim_scopes_of(job);
  const bool has_budgets = !deps_.object_store->all<DisruptionBudget>().empty();
  std::optional<DisruptionBudgets> budgets =
      has_budgets ? std::optional(budgets_left()) : std::nullopt;
  if (auto plan = cheapest(job, nodes, scopes, budgets)) return std::move(*plan);
  if (const auto ignoring_budgets =
          has_budgets ? cheapest(job, nodes, scopes, std::nullopt) : std::nullopt) {
    for (const Victim& victim : ignoring_budgets->victims) {
      if (!victim.booking.counts_against_budgets()) continue;
      budgets->spend(*victim.booking.constraints);
      if (const auto* broken = budgets->broken_for(*victim.booking.constraints)) {
        return tl::unexpected(broken->name);
      }
    }
  }
  return tl::unexpected(std::string());
}

void Preemptor::preempt(const Job& job, Plan plan) {
  const JobMember& first = job.first();
  for (const Victim& victim : plan.victims) {
    const Booking& booking = victim.booking;
    if (booking.state == BookingState::kReserved) {
      deps_.terminator->end_reservation(booking.pod, action::Release::Cause::kReclaimed);
    } else if (booking.state == BookingState::kTerminating) {
      continue;
    } else if (deps_.quota->queue_of(booking) == first.queue) {
      evict(booking.pod, action::Evict::Cause::kPriority,
            job.gang.empty() ? first.pod->name : job.gang);
    } else {
      evict(booking.pod, action::Evict::Cause::kReclaim, deps_.quota->tree()[first.queue].name);
    }
  }
  deps_.nominator->put(
      {Nomination::Kind::kPreemption, first.queue, job.priority(), std::move(plan)});
  deps_.queue->requeue_preemptors_like(*first.pod, first.queue,
                                       std::bind_front(&Preemptor::might_help, this));
}

void Preemptor::evict(PodId id, action::Evict::Cause cause, std::string for_whom) {
  deps_.terminator->mark_terminating(id, true);
  evicting_.insert(id);
  deps_.actions->emplace_back(action::Evict{id, cause, std::move(for_whom)});
}

void Preemptor::note_failed(PodId id) {
  if (evicting_.erase(id) == 0) return;
  deps_.terminator->mark_terminating(id, false);
  exempt_until_[id] = *deps_.now + kExemptAfterFailure;
  for (const PodId nominee : deps_.nominator->waiting_for(id)) {
    deps_.nominator->clear_and_requeue(nominee);
  }
}

void Preemptor::forget(PodId id) {
  evicting_.erase(id);
  exempt_until_.erase(id);
}

void Preemptor::note_change() {
  set_if_earlier(review_at_, reviewed_at_ ? *reviewed_at_ + kBetweenReviews : *deps_.now);
}

void Preemptor::review_if_due() {
  if (!review_at_ || *review_at_ > *deps_.now) return;
  review_at_.reset();
  reviewed_at_ = *deps_.now;
  deps_.queue->requeue_preemptors(std::bind_front(&Preemptor::might_help, this));
}

}  // namespace kerf
