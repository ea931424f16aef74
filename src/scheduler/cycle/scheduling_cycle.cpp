#include "scheduler/cycle/scheduling_cycle.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/cycle/kubelet_wait.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {
namespace {

using Hopes = WaitingLine::Hopes;

bool is_for_quota(Reason reason) {
  return reason == Reason::kQueueAtLimit || reason == Reason::kKeptForOthers;
}

Hopes hopes_for(Reason reason) {
  if (is_for_quota(reason)) return {Hopes::Want::kQuota};
  if (reason == Reason::kVolumeNotReady) return {.constraint = true};
  if (reason == Reason::kAwaitingKubelet) return {Hopes::Want::kRoom, true};
  if (kind_of(reason) == ReasonKind::kHeld) return {};
  return {Hopes::Want::kRoom, reason == Reason::kConstrained || reason == Reason::kGangLacksRoom ||
                                  reason == Reason::kPreempting};
}

Earmarks::Handle nomination_among(std::span<const Earmarks::Handle> earmarks) {
  const auto found = std::ranges::find(earmarks, Earmark::Kind::kNomination, &Earmark::kind);
  return found != earmarks.end() ? *found : nullptr;
}

Plan plan_of(const Seats& seats) {
  Plan plan;
  for (const auto& [member, decision, reservation] : seats) {
    plan.seats.emplace_back(decision.node, booking_for(member->id, *member->pod, decision));
  }
  return plan;
}

}  // namespace

void Turns::take(PodId id) {
  books_->epochs.advance();
  const Lineup lineup = line_up(*books_, id);
  if (!lineup.is_half_started) {
    for (const Earmarks::Handle& own : own_earmarks(lineup)) {
      if (lineup.refusal || own->kind == Earmark::Kind::kRetry) books_->earmarks.drop(own->first());
    }
  }
  if (lineup.refusal) return wait(lineup, *lineup.refusal, nullptr);

  Attempt tried = attempt(lineup);
  if (tried.seats && !backfill_->is_head(lineup) && backfill_->bring_up_to_date()) {
    tried = attempt(lineup);
  }
  if (tried.seats && lagging_kubelet(books_->ledger, *tried.seats)) {
    return await_kubelet(lineup, tried);
  }
  if (tried.seats) return start(lineup, tried);
  Refusal why = std::move(tried.seats.error());
  const Earmarks::Handle nomination = preempt(lineup, tried, why);
  wait(lineup, why, nomination);
  if (!nomination) give_up_devices(lineup);
}

void Turns::give_up_devices(const Lineup& lineup) {
  const auto has_claims = [](const Turn& turn) { return !turn.pod->traits->device_claims.empty(); };
  if (std::ranges::none_of(lineup.pods, has_claims)) return;
  std::set<std::string> uids;
  for (const Turn& turn : lineup.pods) uids.insert(turn.pod->traits->uid);
  for (const Turn& turn : lineup.pods) {
    for (action::Deallocate& one : books_->claimants.claims_in_the_way(*turn.pod->traits, uids)) {
      books_->actions.emplace_back(std::move(one));
    }
  }
}

Turns::Handles Turns::own_earmarks(const Lineup& lineup) const {
  Handles own;
  if (books_->earmarks.empty()) return own;
  for (const Turn& turn : lineup.pods) {
    Earmarks::Handle one = books_->earmarks.of(turn.id);
    if (one && std::ranges::count(own, one) == 0) own.push_back(std::move(one));
  }
  return own;
}

Turns::Handles Turns::outranked_by(const Job& job) const {
  if (books_->earmarks.empty()) return {};
  const QueueId queue = job.first().queue;
  Handles earmarks = books_->earmarks.nominations_below(queue, job.priority());
  const Earmarks::Handle& first = books_->earmarks.backfill();
  if (first && (first->queue == queue ? first->priority < job.priority()
                                      : preemption_->is_within_guarantee(job))) {
    earmarks.push_back(first);
  }
  return earmarks;
}

Turns::Attempt Turns::attempt(const Lineup& lineup) {
  const Job& job = lineup.job;
  Handles own = own_earmarks(lineup);
  Transaction lifted(books_->ledger);
  std::span<const std::pair<NodeId, Booking>> plan;
  bool has_a_right = lineup.is_half_started || lineup.is_a_move;
  for (const Earmarks::Handle& earmark : own) {
    Earmarks::lift(*earmark, lifted);
    plan = earmark->plan.seats;
    has_a_right |= earmark->kind != Earmark::Kind::kBackfill;
  }
  const Ahead* ahead = has_a_right ? nullptr : backfill_->ahead_in(job.first().queue, &lineup);
  Attempt result{
      find_seats(books_->bench(), job, ahead, plan), std::move(own), {}, ahead != nullptr};
  if (result.seats) return result;
  // An earmark also holds its pod's volumes.
  const Reason reason = result.seats.error().reason;
  if (!has_a_place_in_line(reason) && reason != Reason::kVolumeNotReady) return result;

  result.outranked = outranked_by(job);
  std::erase_if(result.outranked,
                [&](const auto& one) { return std::ranges::count(result.own, one) > 0; });
  Handles passed = result.outranked;
  const Earmarks::Handle& first = books_->earmarks.backfill();
  if (first && std::ranges::count(result.own, first) + std::ranges::count(passed, first) == 0) {
    if (has_a_right) result.outranked.push_back(first);
    if (has_a_right || backfill_->ends_in_time(job.run_time())) passed.push_back(first);
  }
  if (passed.empty()) return result;
  for (const Earmarks::Handle& earmark : passed) Earmarks::lift(*earmark, lifted);
  result.seats = find_seats(books_->bench(), job, ahead, plan);
  return result;
}

void Turns::displace(const Handles& earmarks, const std::set<NodeId>& nodes) {
  const auto is_taken = [&nodes](const auto& seat) { return nodes.contains(seat.first); };
  for (const Earmarks::Handle& earmark : earmarks) {
    // A nomination also holds quota, which may be what was taken.
    const bool holds_quota = books_->quota.is_on() && earmark->kind == Earmark::Kind::kNomination;
    if (holds_quota || std::ranges::any_of(earmark->plan.seats, is_taken)) {
      books_->unmark(earmark->first());
    }
  }
}

void Turns::start(const Lineup& lineup, const Attempt& attempt) {
  const Seats& seats = *attempt.seats;
  for (const Earmarks::Handle& own : attempt.own) books_->earmarks.drop(own->first());
  if (!attempt.outranked.empty()) {
    std::set<NodeId> nodes;
    for (const Seat& seat : seats) nodes.insert(seat.decision.node);
    displace(attempt.outranked, nodes);
  }
  for (const Turn& turn : lineup.pods) {
    backfill_->forget(turn.id);
    // Members that are left over get turns of their own.
    if (lineup.is_a_gang) books_->line.park(turn.id, {}, {.with_gang = true});
  }

  std::vector<GangStart> marks =
      lineup.is_a_gang ? marks_for(*books_, seats) : std::vector<GangStart>();
  absl::InlinedVector<Shared<Admission>, 1> admissions;
  for (std::size_t i = 0; i < seats.size(); ++i) {
    Admission decided;
    if (const std::optional<PodId> reservation = seats[i].reservation) {
      const Traits& reserved = *books_->residents.traits_of(*reservation);
      decided = {reserved.uid, {}, reserved.tenancy->reservation->moving_from};
    }
    if (lineup.is_a_gang) decided.start = std::move(marks[i]);
    admissions.emplace_back(std::move(decided));
  }
  books_->residents.place(seats, admissions, books_->now);
  for (std::size_t i = 0; i < seats.size(); ++i) {
    const auto& [member, decision, reservation] = seats[i];
    const Shared<Admission>& admission = admissions[i];
    const Pod& pod = *member->pod;
    books_->line.assume(member->id);
    books_->epochs.count_placed(pod.request);
    if (!pod.traits->tenancy->gang.empty()) {
      books_->gangs.put(member->id, {Gangs::State::kAssumed, pod.traits,
                                     books_->ledger.node(decision.node).name, admission});
    }
    books_->actions.emplace_back(
        action::Bind{member->id, decision.node, decision.gpus, decision.volumes, admission,
                     books_->residents.traits_of(member->id)->device_claims});
  }
}

void Turns::await_kubelet(const Lineup& lineup, const Attempt& tried) {
  const Ledger& ledger = books_->ledger;
  const Earmarks::Handle old = nomination_among(tried.own);
  const bool keeps_old_room = old && lagging_kubelet(ledger, old->plan);
  const bool overdue = old && is_overdue(*old, books_->now);
  // A reservation is worth waiting for. Any other room is no better than room that is ready.
  const auto takes_a_reservation = [](const Seat& seat) { return seat.reservation.has_value(); };
  if (overdue || (old && !keeps_old_room) ||
      std::ranges::none_of(*tried.seats, takes_a_reservation)) {
    const Placer::ReadyKubeletsOnly ready_only(books_->placer);
    if (const Attempt ready = attempt(lineup); ready.seats) return start(lineup, ready);
  }
  Earmarks::Handle preempting = old && books_->earmarks.loss_to_come(*old) ? old : nullptr;
  if (overdue) preempting = preempt_elsewhere(lineup, tried, *old);
  if (preempting) return wait(lineup, {Reason::kPreempting}, preempting);

  if (!keeps_old_room || !old->awaits_kubelet_since) {
    keep_for_kubelet(lineup, tried, keeps_old_room ? Plan{old->plan.seats} : plan_of(*tried.seats));
  }
  const Earmarks::Handle kept = nomination_among(own_earmarks(lineup));
  wait(lineup,
       refusal_for(ledger, *lagging_kubelet(ledger, kept->plan), is_overdue(*kept, books_->now)),
       kept);
}

void Turns::keep_for_kubelet(const Lineup& lineup, const Attempt& tried, Plan plan) {
  make_way(lineup, tried, plan);
  books_->earmarks.put({Earmark::Kind::kNomination, lineup.job.first().queue, lineup.job.priority(),
                        std::move(plan), books_->now});
}

// Drops the job's own earmarks, and those that give way to it on the nodes of `plan`.
void Turns::make_way(const Lineup& lineup, const Attempt& attempt, const Plan& plan) {
  for (const Earmarks::Handle& own : own_earmarks(lineup)) books_->earmarks.drop(own->first());
  std::set<NodeId> nodes;
  for (const auto& [node, booking] : plan.seats) nodes.insert(node);
  displace(attempt.outranked, nodes);
}

Earmarks::Handle Turns::preempt_elsewhere(const Lineup& lineup, const Attempt& attempt,
                                          const Earmark& overdue) {
  auto plan = [&] {
    Transaction lifted(books_->ledger);
    for (const Earmarks::Handle& earmark : attempt.own) Earmarks::lift(*earmark, lifted);
    return preemption_->plan(lineup.job,
                             nodes_worth_clearing(books_->bench(), lineup.job, overdue));
  }();
  if (!plan || plan->victims.empty()) return nullptr;
  make_way(lineup, attempt, *plan);
  preemption_->carry_out(lineup.job, std::move(*plan));
  return books_->earmarks.of(lineup.job.first().id);
}

Earmarks::Handle Turns::preempt(const Lineup& lineup, const Attempt& attempt, Refusal& why) {
  Earmarks::Handle old = nomination_among(attempt.own);
  const bool might_help =
      has_a_place_in_line(why.reason) && !(attempt.is_behind_another && is_for_quota(why.reason));
  if (old && might_help && books_->earmarks.loss_to_come(*old)) return old;
  if (old) books_->earmarks.drop(old->first());
  if (!might_help) return nullptr;

  const Handles own = own_earmarks(lineup);
  auto plan = [&] {
    Transaction lifted(books_->ledger);
    for (const Earmarks::Handle& earmark : own) Earmarks::lift(*earmark, lifted);
    for (const Earmarks::Handle& earmark : attempt.outranked) Earmarks::lift(*earmark, lifted);
    return preemption_->plan(lineup.job, books_->placer.index().nodes());
  }();
  if (!plan) why.budget = std::move(plan.error());
  // With no victim, the plan is one that seating missed, and that is worth one try.
  if (!plan || (plan->victims.empty() && (old || !lineup.is_a_gang))) return nullptr;

  make_way(lineup, attempt, *plan);
  preemption_->carry_out(lineup.job, std::move(*plan));
  return books_->earmarks.of(lineup.job.first().id);
}

void Turns::wait(const Lineup& lineup, const Refusal& why, const Earmarks::Handle& nomination) {
  Refusal told = why;
  std::map<PodId, NodeId> nominated;
  std::optional<Millis> due = lineup.times_out_at;
  if (nomination) {
    for (const auto& [node, booking] : nomination->plan.seats) nominated[booking.pod] = node;
    if (!nomination->awaits_kubelet_since) {
      told = Refusal::of(Reason::kPreempting,
                         fmt::format("Room is being made for it: it waits for {} to end.",
                                     count_of(nomination->plan.victims.size(), "pod")));
      if (!books_->earmarks.loss_to_come(*nomination)) due = books_->now;
    } else if (!is_overdue(*nomination, books_->now)) {
      due = *nomination->awaits_kubelet_since + kKubeletPatience;
    }
  }
  const Hopes shared = hopes_for(told.reason);
  const Turn* last_like_it = nullptr;
  for (const Turn& turn : lineup.pods) {
    Hopes hopes = shared;
    hopes.with_gang = lineup.is_a_gang;
    if (last_like_it == nullptr) {
      const auto refresh = books_->options.refresh_after;
      if (refresh && !turn.pod->hold) hopes.due = books_->now + *refresh;
      advance_to(hopes.due, due);
    }
    // One member of each size is enough to wake a gang.
    if (last_like_it != nullptr && last_like_it->pod->request == turn.pod->request) {
      hopes.want = Hopes::Want::kNothing;
      hopes.constraint &= looks_beyond_a_node(*turn.pod->traits);
    }
    last_like_it = &turn;
    const auto seat = nominated.find(turn.id);
    told.nominated_node = seat != nominated.end() ? books_->ledger.node(seat->second).name : "";
    if (books_->line.park(turn.id, told, hopes)) {
      books_->actions.emplace_back(action::Wait{turn.id, told});
    }
  }

  if (!nomination && has_a_place_in_line(why.reason) && books_->options.keep_room_after) {
    return backfill_->note_waiting(lineup, is_for_quota(why.reason),
                                   preemption_->is_within_guarantee(lineup.job));
  }
  for (const Turn& turn : lineup.pods) backfill_->forget(turn.id);
}

}  // namespace kerf
