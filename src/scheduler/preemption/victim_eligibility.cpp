#include "scheduler/preemption/victim_eligibility.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "base/containers.h"
#include "model/priority_class.h"
#include "scheduler/index/pod_selection.h"

namespace kerf {
namespace {

// How long a pod is no victim after its eviction has failed, so that the next plan looks elsewhere.
constexpr Millis kExemptAfterFailure{60'000};

constexpr std::int64_t kBelowEveryPriority =
    std::int64_t{std::numeric_limits<std::int32_t>::min()} - 1;

// The GPU time since the pod's last checkpoint, or else since its start, in thousandths of a
// GPU-second. It never falls with time, so an old estimate stays a lower bound. It grows in steps,
// so that estimates stay exact for a while.
std::int64_t unsaved_work_of(const Booking& booking, Millis now) {
  constexpr std::int64_t kStepSeconds = 10;
  const Millis saved =
      std::max(booking.since, booking.constraints->scheduling->checkpointed_at.value_or(Millis()));
  const std::int64_t seconds =
      (now.count() / 1000 / kStepSeconds * kStepSeconds) - (saved.count() / 1000);
  return booking.total_gpu().count() * std::max<std::int64_t>(seconds, 0);
}

bool is_below(const Booking& booking, std::int32_t priority) {
  return booking.state == BookingState::kRunning && booking.priority < priority &&
         booking.constraints->scheduling->preemptibility == Preemptibility::kPreemptible;
}

}  // namespace

VictimSearchRules VictimEligibility::rules_for(const Job& job, Quota::ReclaimRights rights,
                                               Waiver waiver) {
  const bool keeps_budgets =
      waiver != Waiver::kBudgets && !deps_.object_store->all<DisruptionBudget>().empty();
  VictimRule exact{.queue = job.first().queue,
                   .has_one_queue = job.has_one_queue(),
                   .priority = job.priority(),
                   .rights = rights,
                   .keeps_budgets = keeps_budgets,
                   .ignores_min_run_time = waiver == Waiver::kMinRunTime,
                   .counts_unsaved_work = deps_.cache->any_pod_reports_checkpoints()};
  // Jobs that outrank no pod have the same victims, whatever their priorities.
  if (!deps_.quota->has_pod_below(*exact.queue, exact.priority)) {
    exact.priority = std::numeric_limits<std::int32_t>::min();
  }
  VictimRule shared = exact;
  if (deps_.quota->is_enabled()) {
    shared = {.priority = exact.priority,
              .rights = rights != 0 ? 1 | (rights & Quota::kFromIdlePods) : 0,
              .keeps_budgets = keeps_budgets,
              .ignores_min_run_time = exact.ignores_min_run_time,
              .counts_unsaved_work = exact.counts_unsaved_work};
  }
  const auto disruption = [this, exact, &job](NodeId node, const Booking& booking) {
    auto cost = disruption_of(exact, node, booking);
    if (cost && (!would_free_room_for(job, booking) ||
                 (cost->pods > 0 && is_needed_by_a_preemptor(node, booking)))) {
      cost.reset();
    }
    return cost;
  };
  const auto estimator = [this](const VictimRule& rule) {
    return VictimIndexing::Estimator{rule,
                                     std::bind_front(&VictimEligibility::estimate, this, rule)};
  };
  return {.disruption_of = disruption,
          .budgets = keeps_budgets ? std::optional(budgets_left()) : std::nullopt,
          .must_fit_queue_limits = true,
          .safe_priority = rights == 0 ? job.priority() : kCriticalPriority,
          .indexing = VictimIndexing{deps_.victim_index, *deps_.now, estimator(shared),
                                     estimator(exact), nodes_with_victims(exact)}};
}

std::optional<NodeSet> VictimEligibility::nodes_with_victims(const VictimRule& rule) const {
  const Quota& quota = *deps_.quota;
  if (!quota.is_enabled()) return std::nullopt;
  NodeSet nodes = deps_.ledger->nodes().none();
  if (quota.has_pod_below(*rule.queue, rule.priority)) quota.add_nodes_of(*rule.queue, nodes);
  quota.add_nodes_to_reclaim(*rule.queue, rule.rights, nodes);
  if ((rule.rights & Quota::kFromIdlePods) == 0) return nodes;
  deps_.ledger->work().add(idle_.size());
  for (const PodId id : idle_) {
    if (const auto node = deps_.ledger->find_node(deps_.cache->node_of(id))) {
      nodes.insert(deps_.ledger->nodes().rank_of(*node));
    }
  }
  return nodes;
}

bool VictimEligibility::may_take(const VictimRule& rule, NodeId node, const Booking& booking,
                                 QueueId queue) const {
  if ((rule.rights & Quota::kFromIdlePods) != 0 && is_idle(booking.pod)) {
    return !Quota::is_never_preempted(*booking.constraints, queue);
  }
  if (queue == rule.queue) return is_below(booking, rule.priority) && rule.has_one_queue;
  if (!rule.queue && is_below(booking, rule.priority)) return true;
  if (rule.rights == 0 || Quota::is_never_preempted(*booking.constraints, queue) ||
      (booking.constraints->scheduling->other_scheduler && queue == QueueTree::kUnqueued)) {
    return false;
  }
  const Quota& quota = *deps_.quota;
  const Amounts cost = quota.cost_model().of(node, booking);
  // Jobs were kept out of a dated reservation's room in advance, whatever their fair shares.
  const std::optional<ReservationSpec>& reservation = booking.constraints->scheduling->reservation;
  const Quota::ReclaimRights rights =
      reservation && reservation->begins ? rule.rights & ~Quota::kByFairShare : rule.rights;
  return rule.queue ? quota.may_reclaim(*rule.queue, rights, queue, cost)
                    : quota.is_reclaimable(queue, cost);
}

// The room of a pod that has taken a reusable reservation goes back to that reservation, also if
// the pod is already leaving. So it is of use only to a pod that may take the reservation and fits
// in it, or to a job that may reclaim that from the same queue.
bool VictimEligibility::would_free_room_for(const Job& job, const Booking& victim) const {
  const std::optional<PodId> id = deps_.reservations->taken_by(victim.pod);
  if (!id) return true;
  const PodConstraints& reservation = *deps_.cache->constraints_of(*id);
  const QueueId queue = deps_.quota->queue_of(victim);
  const bool fits_in_it = job.required.size() == 1 && job.first().pod->request.total_gpu() <=
                                                          deps_.cache->request_of(*id).total_gpu();
  if ((contains(job.first().reservations, *id, &BookingRef::pod) && fits_in_it) ||
      (queue != job.first().queue && queue == deps_.quota->queue_of(reservation))) {
    return true;
  }
  deps_.placer->narrow_failure_scope(FailureScope::kThisJob);
  return false;
}

// Whether a nominated preemptor has a required affinity to the pod, or a required spread for which
// the pod fills another domain. Evicting the pod could then leave that preemptor unable to use the
// room that its own victims have given up.
bool VictimEligibility::is_needed_by_a_preemptor(NodeId node, const Booking& victim) const {
  const Ledger& ledger = *deps_.ledger;
  if (!ledger.has_constrained_placeholders() ||
      deps_.placer->cluster().pods().placeholders_counting(*victim.constraints).empty()) {
    return false;
  }
  const auto needs_it = [&](const PlannedBooking& planned) {
    const Affinity& affinity = *planned.second.constraints->affinity;
    const std::vector<PodAffinityTerm>& terms = affinity.pod_affinity;
    const auto shares_its_domain = [&](const PodAffinityTerm& term) {
      const TopologyLevel& level = ledger.nodes().level(term.topology_key);
      return level.domain_of(ledger.nodes().rank_of(node)) ==
             level.domain_of(ledger.nodes().rank_of(planned.first));
    };
    const auto fills_another_domain = [&](const SpreadConstraint& rule) {
      return rule.required && !shares_its_domain(rule.term) &&
             selects_pod(rule.term, *victim.constraints, *deps_.object_store);
    };
    ledger.work().add(1);
    // A nomination that the job outranks has been taken off the ledger.
    if (ledger.find_booking(planned.first, planned.second.pod) == nullptr) return false;
    return std::ranges::any_of(affinity.spread, fills_another_domain) ||
           (std::ranges::any_of(terms, shares_its_domain) &&
            all_select_pod(terms, *victim.constraints, *deps_.object_store));
  };
  return std::ranges::any_of(deps_.nominator->preemptions(), [&](const Nominator::Handle& one) {
    return std::ranges::any_of(one->plan.assignments, needs_it);
  });
}

std::optional<DisruptionCost> VictimEligibility::disruption_of(const VictimRule& rule, NodeId node,
                                                               const Booking& booking) const {
  if (booking.state == BookingState::kTerminating) return DisruptionCost{.tie_breaker = 1};
  if ((!is_below(booking, rule.priority) && rule.rights == 0) ||
      booking.constraints->scheduling->lifespan == Lifespan::kPartOfNode ||
      booking.priority >= kCriticalPriority) {
    return std::nullopt;
  }
  const QueueId queue = deps_.quota->queue_of(booking);
  if (!may_take(rule, node, booking, queue) || deps_.queue->is_assumed(booking.pod)) {
    return std::nullopt;
  }
  Millis safe_until =
      booking.since + (rule.ignores_min_run_time ? Millis() : min_run_time_of(booking));
  // Without a minimum run time, `since` is ignored: the API server's clock may be ahead of ours.
  if (safe_until == booking.since) safe_until = *deps_.now;
  if (const Millis* exempt_until = find_or_null(exempt_until_, booking.pod)) {
    safe_until = std::max(safe_until, *exempt_until);
  }
  if (safe_until > *deps_.now) {
    deps_.victim_index->note_protected_until(safe_until, node);
    return std::nullopt;
  }
  const bool counts_as_idle = is_idle(booking.pod);
  return DisruptionCost{.top_priority = counts_as_idle ? kBelowEveryPriority : booking.priority,
                        .unsaved = rule.counts_unsaved_work && !counts_as_idle
                                       ? unsaved_work_of(booking, *deps_.now)
                                       : 0,
                        .gpu = booking.total_gpu(),
                        .pods = 1,
                        .tie_breaker = DisruptionCost::by_age(booking.since, *deps_.now)};
}

std::optional<DisruptionCost> VictimEligibility::estimate(const VictimRule& rule, NodeId node,
                                                          const Booking& booking) const {
  auto cost = disruption_of(rule, node, booking);
  if (cost && cost->pods > 0) cost->tie_breaker = DisruptionCost::by_start(booking.since);
  if (!cost || !rule.keeps_budgets || !booking.counts_against_budgets()) return cost;
  deps_.ledger->work().add(3);
  if (spent_->allows(*booking.constraints)) return cost;
  deps_.ledger->work().add(5);
  for (const DisruptionBudget* budget : deps_.object_store->budgets_of(*booking.constraints)) {
    deps_.victim_index->note_protected_by(*budget, node);
  }
  return std::nullopt;
}

Millis VictimEligibility::min_run_time_of(const Booking& booking) const {
  const QueueId queue = deps_.quota->queue_of(booking);
  return deps_.quota->tree()[queue].min_run_time.value_or(deps_.options->min_run_time);
}

void VictimEligibility::update_budgets() {
  const std::uint64_t version = deps_.object_store->version<DisruptionBudget>();
  if (std::exchange(budgets_version_, version) == version && spent_) return;
  spent_.emplace(*deps_.object_store);
  deps_.ledger->work().add(3 * evicting_.size());
  for (const PodId id : evicting_) {
    const PodConstraints& constraints = *deps_.cache->constraints_of(id);
    if (!constraints.terminating && !deps_.cache->is_pending(id)) spent_->spend(constraints);
  }
}

DisruptionBudgets VictimEligibility::budgets_left() {
  update_budgets();
  return DisruptionBudgets(*deps_.object_store, &*spent_);
}

bool VictimEligibility::set_idle(PodId id, bool is_idle) {
  if (is_idle ? !idle_.insert(id).second : idle_.erase(id) == 0) return false;
  deps_.victim_index->note_changed_node(deps_.cache->node_of(id));
  return true;
}

void VictimEligibility::note_evicted(PodId id) {
  const PodConstraints& constraints = *deps_.cache->constraints_of(id);
  if (evicting_.insert(id).second && spent_ && !constraints.terminating &&
      !deps_.cache->is_pending(id)) {
    spent_->spend(constraints);
  }
}

bool VictimEligibility::note_eviction_failed(PodId id) {
  if (!evicting_.contains(id)) return false;
  forget(id);
  exempt_until_[id] = *deps_.now + kExemptAfterFailure;
  return true;
}

void VictimEligibility::note_updated(PodId id) {
  if (!evicting_.contains(id)) return;
  spent_.reset();
  for (const DisruptionBudget* budget :
       deps_.object_store->budgets_of(*deps_.cache->constraints_of(id))) {
    deps_.victim_index->note_changed_budget(budget->name);
  }
}

void VictimEligibility::forget(PodId id) {
  note_updated(id);
  evicting_.erase(id);
  exempt_until_.erase(id);
}

}  // namespace kerf
