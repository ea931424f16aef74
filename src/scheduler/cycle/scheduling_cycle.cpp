#include "scheduler/cycle/scheduling_cycle.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/cycle/kubelet_wait.h"
#include "scheduler/framework/deadline.h"

namespace kerf {
namespace {

// The work of a cycle, for each of its pods, beyond what its searches count.
constexpr std::size_t kWorkPerPod = 20;

Nominator::Handle preemption_among(std::span<const Nominator::Handle> nominations) {
  const auto found =
      std::ranges::find(nominations, Nomination::Kind::kPreemption, &Nomination::kind);
  return found != nominations.end() ? *found : nullptr;
}

Plan plan_of(const Assignments& assignments) {
  Plan plan;
  for (const auto& [member, decision, reservation] : assignments) {
    plan.assignments.emplace_back(decision.node, booking_for(member->id, *member->pod, decision));
  }
  return plan;
}

}  // namespace

void SchedulingCycle::schedule_one(PodId id, const WorkBudget* budget) {
  const bool is_quick = budget != nullptr && budget->is_spent();
  deps_.placer->begin_attempt(is_quick);
  deps_.epochs->advance();
  const SchedulingUnit unit = deps_.gang_admission->unit_of(id);
  deps_.ledger->work().add(kWorkPerPod * unit.pods.size());
  if (!unit.is_half_started) {
    for (const Nominator::Handle& own : own_nominations(unit)) {
      if (own->kind == Nomination::Kind::kAbsentMembers || own->begins) continue;
      if (unit.refusal || own->kind == Nomination::Kind::kRetry) {
        deps_.nominator->clear(own->first());
      }
    }
  }
  if (unit.refusal) {
    wait(unit, {*unit.refusal});
    return;
  }

  Attempt tried = attempt(unit);
  if (tried.assignments && !deps_.backfill->is_first_head(unit) &&
      deps_.backfill->update_reservations()) {
    tried = attempt(unit);
  }
  if (tried.assignments && lagging_kubelet(*deps_.ledger, *tried.assignments)) {
    await_kubelet(unit, tried);
    return;
  }
  if (tried.assignments) {
    assume(unit, tried);
    return;
  }
  const Outcome outcome = preempt(unit, tried, budget, is_quick);
  wait(unit, outcome);
  if (!outcome.nomination && !outcome.is_unfinished) deallocate_claims(unit);
}

bool SchedulingCycle::requeue_stale_preemptors() {
  bool has_any = false;
  for (const PodId id : deps_.evictions->preemptors_due()) {
    const Nominator::Handle nomination = deps_.nominator->of(id);
    if (!nomination || still_works(*nomination)) continue;
    deps_.nominator->clear_and_requeue(id);
    has_any = true;
  }
  return has_any;
}

void SchedulingCycle::withdraw_overtaken_preemptions() {
  new_preemptions_.resize(std::exchange(overtaken_, 0));
  for (const Nominator::Handle& nomination : std::exchange(new_preemptions_, {})) {
    // A later attempt of the job may have cleared its nomination already.
    if (deps_.nominator->of(nomination->first()) == nomination) {
      if (still_works(*nomination)) continue;
      deps_.nominator->clear_and_requeue(nomination->first());
    }
    deps_.evictions->withdraw_evictions(*nomination);
  }
}

bool SchedulingCycle::still_works(const Nomination& nomination) const {
  if (deps_.evictions->breaks_a_budget(nomination)) return false;
  deps_.placer->begin_attempt(false);
  const SchedulingUnit unit = deps_.gang_admission->unit_of(nomination.first());
  if (unit.refusal) return false;
  Transaction afterwards(*deps_.ledger);
  Nominator::unbook_all(own_nominations(unit), afterwards);
  for (const Victim& victim : nomination.plan.victims) {
    if (deps_.ledger->find_booking(victim.node, victim.booking.pod) != nullptr) {
      afterwards.release(victim.booking.pod, victim.node);
    }
  }
  return find_assignments(deps_, unit.job, nullptr, nomination.plan.assignments).has_value();
}

void SchedulingCycle::deallocate_claims(const SchedulingUnit& unit) const {
  const auto has_claims = [](const QueuedPod& queued) {
    return !queued.pod->constraints->resource_claims.empty();
  };
  if (std::ranges::none_of(unit.pods, has_claims)) return;
  std::set<std::string> uids;
  for (const QueuedPod& queued : unit.pods) uids.insert(queued.pod->constraints->uid);
  for (const QueuedPod& queued : unit.pods) {
    for (action::Deallocate& one :
         deps_.claim_tracker->deallocatable_claims(*queued.pod->constraints, uids)) {
      deps_.actions->emplace_back(std::move(one));
    }
  }
}

SchedulingCycle::Handles SchedulingCycle::own_nominations(const SchedulingUnit& unit) const {
  return deps_.nominator->of(unit.pods, unit.rooms);
}

SchedulingCycle::Handles SchedulingCycle::outranked_by(const Job& job) const {
  if (deps_.nominator->empty()) return {};
  const QueueId queue = job.first().queue;
  Handles nominations = deps_.nominator->preemptions_below(queue, job.priority());
  const auto is_protected = [&](const Nominator::Handle& one) {
    return !deps_.preemptor->may_displace(job, *one);
  };
  std::erase_if(nominations, is_protected);
  for (const Nominator::Handle& one : deps_.nominator->backfills()) {
    if (one->queue == queue ? one->priority < job.priority()
                            : deps_.preemptor->outranks(job, *one)) {
      nominations.push_back(one);
    }
  }
  return nominations;
}

SchedulingCycle::Attempt SchedulingCycle::attempt(const SchedulingUnit& unit) {
  const Job& job = unit.job;
  Handles own = own_nominations(unit);
  Transaction without_nominations(*deps_.ledger);
  std::span<const PlannedBooking> plan;
  // A preemptor keeps its right to the room if its nomination was lost with a node or a leader.
  bool ignores_backfill = unit.is_half_started || unit.is_a_migration ||
                          !job.first_waiting().pod->nominated_node.empty();
  for (const Nominator::Handle& nomination : own) {
    Nominator::unbook(*nomination, without_nominations);
    plan = nomination->plan.assignments;
    ignores_backfill |=
        nomination->kind != Nomination::Kind::kBackfill || nomination->begins.has_value();
  }
  const ReservedQuota* ahead =
      ignores_backfill ? nullptr : deps_.backfill->quota_reserved_in(job.first().queue, &unit);
  Attempt result{find_assignments(deps_, job, ahead, plan), std::move(own), {}, ahead != nullptr};
  if (result.assignments) return result;
  // Another job's nomination also holds volumes, so kVolumeNotReady is worth a second try too.
  const Reason reason = result.assignments.error().reason;
  if (!waits_for_capacity(reason) && reason != Reason::kVolumeNotReady) return result;

  result.outranked = outranked_by(job);
  std::erase_if(result.outranked, [&](const auto& one) { return contains(result.own, one); });
  Handles ignored = result.outranked;
  Handles last_resort;
  for (const Nominator::Handle& one : deps_.nominator->backfills()) {
    if (contains(result.own, one) || contains(ignored, one)) continue;
    if (ignores_backfill) result.outranked.push_back(one);
    if (ignores_backfill || deps_.backfill->ends_in_time(*one, job.run_time())) {
      ignored.push_back(one);
    } else if (job.required.size() == 1 && deps_.backfill->yields_to_single_pods(*one)) {
      last_resort.push_back(one);
    }
  }
  for (const Handles* more : {&ignored, &last_resort}) {
    if (more->empty() || result.assignments) continue;
    Nominator::unbook_all(*more, without_nominations);
    result.assignments = find_assignments(deps_, job, ahead, plan);
    if (more == &last_resort) append(result.outranked, last_resort);
  }
  result.lacks_room_for_largest =
      !result.assignments && !job.has_one_kind() && lacks_room_for_largest_members(deps_, job);
  return result;
}

void SchedulingCycle::clear_outranked(const Handles& nominations, const std::set<NodeId>& nodes) {
  for (const Nominator::Handle& nomination : nominations) {
    // A preemptor's nomination also holds quota, which a job on any node may have taken.
    const bool holds_quota =
        deps_.quota->is_enabled() && nomination->kind == Nomination::Kind::kPreemption;
    if (holds_quota || nomination->plan.uses_any_of(nodes)) {
      deps_.nominator->clear_and_requeue(nomination->first());
      if (nomination->kind == Nomination::Kind::kPreemption) deps_.evictions->note_displaced();
    }
  }
}

void SchedulingCycle::assume(const SchedulingUnit& unit, const Attempt& attempt) {
  const Assignments& assignments = *attempt.assignments;
  for (const Nominator::Handle& own : attempt.own) deps_.nominator->clear(own->first());
  if (!attempt.outranked.empty()) {
    std::set<NodeId> nodes;
    for (const Assignment& assignment : assignments) nodes.insert(assignment.decision.node);
    clear_outranked(attempt.outranked, nodes);
  }
  for (const QueuedPod& queued : unit.pods) {
    deps_.backfill->forget(queued.id);
    deps_.preemptor->drop_search(queued.id);
    // Members beyond the minimum are requeued once the gang is synced, and are then scheduled
    // alone.
    if (unit.is_a_gang) deps_.queue->set_aside(queued.id);
  }

  const auto is_absent = [](const Assignment& one) { return is_an_absent_member(one.member->id); };
  if (std::ranges::none_of(assignments, is_absent)) {
    bind(unit, assignments);
  } else {
    Assignments absent;
    Assignments present;
    for (const Assignment& one : assignments) (is_absent(one) ? absent : present).push_back(one);
    bind(unit, present);
    deps_.gang_rooms->hold(absent);
  }
  for (const Nominator::Handle& own : attempt.own) {
    if (own->kind == Nomination::Kind::kPreemption) deps_.evictions->withdraw_evictions(*own);
  }
}

void SchedulingCycle::bind(const SchedulingUnit& unit, const Assignments& assignments) {
  std::vector<GangStart> marks = deps_.gang_admission->start_marks_for(unit, assignments);
  absl::InlinedVector<Shared<BindingRecord>, 1> binding_records;
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    BindingRecord decided;
    if (const std::optional<PodId> reservation = assignments[i].reservation) {
      const PodConstraints& reserved = *deps_.cache->constraints_of(*reservation);
      decided = {reserved.uid, {}, reserved.scheduling->reservation->moving_from};
    }
    if (!marks.empty()) decided.start = std::move(marks[i]);
    binding_records.emplace_back(std::move(decided));
  }
  deps_.cache->place(assignments, binding_records, *deps_.now);
  overtaken_ = new_preemptions_.size();
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    const auto& [member, decision, reservation] = assignments[i];
    const Shared<BindingRecord>& binding_record = binding_records[i];
    const Pod& pod = *member->pod;
    deps_.queue->assume(member->id);
    deps_.epochs->count_placed(pod.request);
    if (!pod.constraints->scheduling->gang.empty()) {
      deps_.gangs->put(member->id, {GangTracker::State::kAssumed, pod.constraints,
                                    ResourceTotals::of(pod.request),
                                    deps_.ledger->node(decision.node).name, binding_record});
    }
    deps_.actions->emplace_back(
        action::Bind{member->id, decision.node, decision.gpus, decision.volumes, binding_record,
                     deps_.cache->constraints_of(member->id)->resource_claims});
  }
}

void SchedulingCycle::await_kubelet(const SchedulingUnit& unit, const Attempt& tried) {
  const Ledger& ledger = *deps_.ledger;
  const Nominator::Handle old = preemption_among(tried.own);
  const bool keeps_old_room = old && lagging_kubelet(ledger, old->plan);
  const bool overdue = old && is_overdue(*old, *deps_.now);
  // Only a reservation is worth waiting for. Otherwise a node whose kubelet is ready is preferred.
  const auto takes_a_reservation = [](const Assignment& assignment) {
    return assignment.reservation.has_value();
  };
  if (overdue || (old && !keeps_old_room) ||
      std::ranges::none_of(*tried.assignments, takes_a_reservation)) {
    const Placer::Mode mode = deps_.placer->ready_kubelets_only();
    if (const Attempt ready = attempt(unit); ready.assignments) {
      assume(unit, ready);
      return;
    }
  }
  Nominator::Handle preempting = old && deps_.nominator->remaining_disruption(*old) ? old : nullptr;
  if (overdue) preempting = preempt_elsewhere(unit, tried, *old);
  if (preempting) {
    deps_.placer->narrow_failure_scope(FailureScope::kThisJob);
    wait(unit, {{Reason::kPreempting}, preempting});
    return;
  }

  if (!keeps_old_room || !old->awaits_kubelet_since) {
    nominate_for_kubelet(
        unit, tried, keeps_old_room ? Plan{old->plan.assignments} : plan_of(*tried.assignments));
  }
  const Nominator::Handle kept = preemption_among(own_nominations(unit));
  wait(unit,
       {refusal_for(ledger, *lagging_kubelet(ledger, kept->plan), is_overdue(*kept, *deps_.now)),
        kept});
}

void SchedulingCycle::nominate_for_kubelet(const SchedulingUnit& unit, const Attempt& tried,
                                           Plan plan) {
  clear_conflicting_nominations(unit, tried, plan);
  deps_.nominator->put({Nomination::Kind::kPreemption, unit.job.first().queue, unit.job.priority(),
                        std::move(plan), *deps_.now});
}

// Clears the job's own nominations, and the nominations that it outranks on the nodes of `plan`.
void SchedulingCycle::clear_conflicting_nominations(const SchedulingUnit& unit,
                                                    const Attempt& attempt, const Plan& plan) {
  for (const Nominator::Handle& own : own_nominations(unit)) deps_.nominator->clear(own->first());
  clear_outranked(attempt.outranked, plan.nodes());
}

Nominator::Handle SchedulingCycle::evict_and_nominate(const SchedulingUnit& unit,
                                                      const Attempt& attempt, Plan plan) {
  clear_conflicting_nominations(unit, attempt, plan);
  deps_.preemptor->preempt(unit.job, std::move(plan));
  const JobMember& waiting = unit.job.first_waiting();
  const auto needs_other_pods = [](const JobMember& member) {
    return !member.pod->constraints->affinity->pod_affinity.empty();
  };
  if (std::ranges::any_of(unit.job.required, needs_other_pods)) {
    new_preemptions_.push_back(deps_.nominator->of(waiting.id));
  }
  deps_.gangs->note_preempting(waiting.pod->constraints->scheduling->gang);
  return deps_.nominator->of(waiting.id);
}

Nominator::Handle SchedulingCycle::preempt_elsewhere(const SchedulingUnit& unit,
                                                     const Attempt& attempt,
                                                     const Nomination& overdue) {
  auto plan = [&] {
    Transaction without_nominations(*deps_.ledger);
    Nominator::unbook_all(attempt.own, without_nominations);
    return deps_.preemptor->plan(unit.job, nodes_for_preemption(deps_, unit.job, overdue), nullptr);
  }();
  if (!plan || plan->victims.empty()) return nullptr;
  return evict_and_nominate(unit, attempt, std::move(*plan));
}

SchedulingCycle::Outcome SchedulingCycle::preempt(const SchedulingUnit& unit, Attempt& attempt,
                                                  const WorkBudget* budget, bool is_quick) {
  Outcome outcome{.why = std::move(attempt.assignments.error()),
                  .lacks_room_for_largest = attempt.lacks_room_for_largest};
  const Reason reason = outcome.why.reason;
  const Nominator::Handle old = preemption_among(attempt.own);
  const bool might_help =
      waits_for_capacity(reason) && !(attempt.has_quota_reserved_ahead && is_for_quota(reason));
  if (old && might_help && deps_.nominator->remaining_disruption(*old)) {
    outcome.nomination = old;
    return outcome;
  }
  // A quick attempt may have missed room, so it leaves the job its nomination.
  if (is_quick) {
    outcome.nomination = old;
    outcome.is_unfinished = true;
    return outcome;
  }
  if (old) deps_.nominator->clear(old->first());
  if (!might_help) return outcome;

  const Handles own = own_nominations(unit);
  auto plan = [&] {
    Transaction without_nominations(*deps_.ledger);
    Nominator::unbook_all(own, without_nominations);
    Nominator::unbook_all(attempt.outranked, without_nominations);
    // The failed placement may have spent the whole budget, and it is repeated in every step.
    const auto work = budget != nullptr ? std::optional(budget->topped_up()) : std::nullopt;
    return deps_.preemptor->plan(unit.job, deps_.ledger->nodes().all(), work ? &*work : nullptr);
  }();
  if (!plan) {
    outcome.why.budget = std::move(plan.error().budget);
    outcome.why.min_run_time = plan.error().min_run_time;
    outcome.is_unfinished = plan.error().is_unfinished;
  } else if (!plan->victims.empty() || (!old && unit.is_a_gang)) {
    // A plan without victims is a gang placement that find_assignments() missed. It is worth one
    // try.
    outcome.nomination = evict_and_nominate(unit, attempt, std::move(*plan));
  }
  return outcome;
}

FailedAttempt SchedulingCycle::describe(const SchedulingUnit& unit, const Outcome& outcome) const {
  const Nominator::Handle& nomination = outcome.nomination;
  FailedAttempt failed{
      .reason = outcome.why.reason,
      .scope = unit.refusal ? FailureScope::kThisJob : deps_.placer->failure_scope(),
      .is_privileged = nomination || unit.is_half_started || unit.is_a_migration ||
                       deps_.backfill->is_head(unit),
      .is_nominated = nomination != nullptr,
      .lacks_room_for_largest = outcome.lacks_room_for_largest,
      .due = unit.times_out_at};
  if (const auto refresh = deps_.options->refresh_after) failed.refresh_at = *deps_.now + *refresh;
  if (!nomination || outcome.is_unfinished) return failed;
  if (!nomination->awaits_kubelet_since) {
    failed.reason = Reason::kPreempting;
    if (!deps_.nominator->remaining_disruption(*nomination)) failed.due = *deps_.now;
  } else if (!is_overdue(*nomination, *deps_.now)) {
    failed.due = *nomination->awaits_kubelet_since + kKubeletTimeout;
  }
  return failed;
}

std::optional<Millis> SchedulingCycle::give_up_if_hopeless(const SchedulingUnit& unit,
                                                           Refusal& why) const {
  const std::string& gang = unit.pods.front().pod->constraints->scheduling->gang;
  if (deps_.gang_admission->has_unreachable_minimum_resources(unit)) {
    deps_.gangs->ignore_minimum_resources(gang);
    return std::nullopt;
  }
  const std::optional<Millis> due = deps_.gang_admission->starts_one_by_one_at(unit);
  if (!due) return std::nullopt;
  why = Refusal::of(
      why.reason, explain(why, unit.pods.front().pod->request) +
                      " Nobody asked for a gang, so after its timeout its pods start one by one.");
  if (*due > *deps_.now) return due;
  deps_.gangs->start_one_by_one(gang);
  return std::nullopt;
}

void SchedulingCycle::wait(const SchedulingUnit& unit, Outcome outcome) {
  const Nominator::Handle& nomination = outcome.nomination;
  FailedAttempt failed = describe(unit, outcome);
  if (!nomination && !outcome.is_unfinished) {
    set_if_earlier(failed.due, give_up_if_hopeless(unit, outcome.why));
  }
  Refusal reported = outcome.why;
  std::map<PodId, NodeId> nominated;
  if (nomination) {
    for (const auto& [node, booking] : nomination->plan.assignments) nominated[booking.pod] = node;
    if (!nomination->awaits_kubelet_since) {
      reported = Refusal::of(Reason::kPreempting,
                             fmt::format("Preemption is in progress: the pod waits for {} to end.",
                                         count_of(nomination->plan.victims.size(), "pod")));
    }
  }
  std::vector<QueueingHints> hints = hints_after(failed, unit);
  for (std::size_t i = 0; i < hints.size(); ++i) {
    const PodId id = unit.pods[i].id;
    if (outcome.is_unfinished) {
      deps_.queue->mark_unfinished(id, std::move(hints[i]), i == 0);
      continue;
    }
    deps_.preemptor->drop_search(id);
    const NodeId* node = find_or_null(nominated, id);
    reported.nominated_node = node != nullptr ? deps_.ledger->node(*node).name : "";
    if (deps_.queue->mark_unschedulable(id, reported, std::move(hints[i]))) {
      deps_.actions->emplace_back(action::Wait{id, reported});
    }
  }
  if (outcome.is_unfinished) return;
  // DatedReservations holds the room for a reservation with a start time.
  const auto& reservation = unit.pods.front().pod->constraints->scheduling->reservation;
  if (!nomination && !unit.refusal && waits_for_capacity(outcome.why.reason) &&
      !(reservation && reservation->begins) && deps_.options->keep_room_after) {
    deps_.backfill->note_waiting(unit, is_for_quota(outcome.why.reason),
                                 deps_.preemptor->is_within_guarantee(unit.job));
    return;
  }
  for (const QueuedPod& queued : unit.pods) deps_.backfill->forget(queued.id);
}

}  // namespace kerf
