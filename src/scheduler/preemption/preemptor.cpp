#include "scheduler/preemption/preemptor.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

constexpr Millis kBetweenReviews{2000};
// After a failed eviction, so that the next plan looks elsewhere.
constexpr Millis kSpared{60'000};
// That of the class system-cluster-critical.
constexpr std::int32_t kCriticalPriority = 2'000'000'000;

// The room of a pod that has taken a reusable reservation goes back to that reservation. So it is
// of use only to an owner of the reservation, or to a job that may reclaim that from the same
// queue.
bool would_free_room_for(const Books& books, const Job& job, PodId victim, QueueId victims_queue) {
  const std::optional<PodId> id = books.reservation_of(victim);
  if (!id) return true;
  const Traits& reservation = *books.residents.traits_of(*id);
  return is_owner(*job.first().pod, reservation) ||
         (victims_queue != job.first().queue &&
          victims_queue == books.quota.tree().membership_of(reservation).queue);
}

}  // namespace

bool Preemption::might_help(const WaitingLine::Waiter& waiter) const {
  const Pod& pod = *waiter.turn.pod;
  const Quota& quota = books_->quota;
  const Earmarks& earmarks = books_->earmarks;
  const Earmarks::Handle& first = earmarks.backfill();
  if (first && first->queue == waiter.queue && first->priority < pod.priority) return true;
  const bool may_evict = books_->options.preempts && pod.traits->tenancy->may_preempt;
  if (may_evict && quota.has_pod_below(waiter.queue, pod.priority)) return true;
  if (!quota.is_on() || (!may_evict && !first)) return false;
  Job alone;
  alone.required.push_back({waiter.turn.id, &pod, waiter.queue});
  return is_within_guarantee(alone);
}

bool Preemption::is_within_guarantee(const Job& job) const {
  return std::ranges::any_of(grounds_of(job), [](const Grounds& one) { return one.rights != 0; });
}

std::vector<Preemption::Grounds> Preemption::grounds_of(const Job& job) const {
  const Quota& quota = books_->quota;
  if (!quota.is_on() || !job.has_one_queue()) return {{}};
  const QueueId queue = job.first().queue;
  const Request& request = job.first().pod->request;
  if (request.gpu.is_none()) return {{quota.rights(queue, job.cost(books_->bench()))}};

  std::vector<std::pair<Quota::Rights, const Measure::Card*>> cards;
  std::set<Quota::Rights> different;
  bool all_are_allowed = true;
  for (const Measure::Card& card : quota.measure().cards()) {
    if (!books_->placer.index().shape_of(request).accepts(card.id)) continue;
    const Amounts cost = job.cost(books_->bench(), &card);
    // A gang may be too large for the limit of any one model, and yet fit across them.
    const bool is_allowed = job.required.size() > 1 || quota.is_below_limits(queue, cost);
    all_are_allowed &= is_allowed;
    if (!is_allowed) continue;
    cards.emplace_back(quota.rights(queue, cost), &card);
    different.insert(cards.back().first);
  }
  std::vector<Grounds> all;
  for (const Quota::Rights rights : different) {
    Grounds& grounds = all.emplace_back(Grounds{rights});
    for (const auto& [own, card] : cards) {
      if ((own & rights) == rights) grounds.model_names.push_back(card->model_name);
    }
    if (all_are_allowed && grounds.model_names.size() == cards.size()) grounds.model_names.clear();
  }
  return all;
}

std::optional<Loss> Preemption::loss_of(const Job& job, std::int32_t priority, Quota::Rights rights,
                                        NodeId node, const Booking& booking) {
  if (booking.tenure == Tenure::kLeaving) return Loss{.seconds_run = 1};
  const bool is_lower = booking.tenure == Tenure::kRunning && booking.priority < priority;
  const Tenancy& tenancy = *booking.traits->tenancy;
  if ((!is_lower && rights == 0) || tenancy.lifespan == Lifespan::kPartOfNode ||
      booking.priority >= kCriticalPriority) {
    return std::nullopt;
  }
  const Quota& quota = books_->quota;
  const QueueId queue = quota.queue_of(booking);
  const bool is_ours_to_take = queue == job.first().queue
                                   ? is_lower && job.has_one_queue()
                                   : rights != 0 &&
                                         !(tenancy.foreign && queue == QueueTree::kUnqueued) &&
                                         quota.may_reclaim(job.first().queue, rights, queue,
                                                           quota.measure().of(node, booking));
  if (!is_ours_to_take || books_->line.is_assumed(booking.pod) ||
      !would_free_room_for(*books_, job, booking.pod, queue)) {
    return std::nullopt;
  }

  Millis safe_until =
      booking.since + quota.tree()[queue].min_run_time.value_or(books_->options.min_run_time);
  // The API server's clock may be ahead of ours.
  if (safe_until == booking.since) safe_until = books_->now;
  if (const auto spared = spared_until_.find(booking.pod); spared != spared_until_.end()) {
    safe_until = std::max(safe_until, spared->second);
  }
  if (safe_until > books_->now) {
    advance_to(review_at_, safe_until);
    return std::nullopt;
  }
  Loss loss{.top_priority = booking.priority,
            .pods = 1,
            .seconds_run = 1 + (std::max(books_->now - booking.since, Millis()).count() / 1000)};
  for (const Slice& slice : booking.gpus) loss.gpu += slice.compute;
  return loss;
}

Budgets Preemption::budgets_left() const {
  Budgets budgets(books_->catalog);
  for (const PodId id : evicting_) {
    const Traits& traits = *books_->residents.traits_of(id);
    if (!traits.terminating && !books_->residents.is_pending(id)) budgets.spend(traits);
  }
  return budgets;
}

std::optional<Plan> Preemption::cheapest(const Job& job, std::span<const NodeId> nodes,
                                         std::span<const Grounds> all,
                                         const std::optional<Budgets>& budgets) {
  const std::int32_t priority = job.priority();
  std::optional<Plan> best;
  for (const Grounds& grounds : all) {
    if (grounds.rights == 0 && job.first().pod->nominated_node.empty() &&
        !books_->quota.has_pod_below(job.first().queue, priority)) {
      continue;
    }
    const auto loss = [&](NodeId node, const Booking& booking) {
      return loss_of(job, priority, grounds.rights, node, booking);
    };
    auto plan = plan_clearing(books_->bench(), books_->gangs, job, nodes,
                              {loss, budgets, grounds.model_names, true});
    if (plan && (!best || plan->loss < best->loss)) best = std::move(plan);
  }
  return best;
}

tl::expected<Plan, std::string> Preemption::plan(const Job& job, std::span<const NodeId> nodes) {
  const auto may_preempt = [](const Member& member) {
    return member.pod->traits->tenancy->may_preempt;
  };
  if (!books_->options.preempts || !std::ranges::all_of(job.required, may_preempt)) {
    return tl::unexpected(std::string());
  }
  const std::vector<Grounds> grounds = grounds_of(job);
  const bool has_budgets = !books_->catalog.all<DisruptionBudget>().empty();
  std::optional<Budgets> budgets = has_budgets ? std::optional(budgets_left()) : std::nullopt;
  if (auto plan = cheapest(job, nodes, grounds, budgets)) return std::move(*plan);
  if (const auto reckless =
          has_budgets ? cheapest(job, nodes, grounds, std::nullopt) : std::nullopt) {
    for (const Victims::Victim& victim : reckless->victims) {
      if (!victim.booking.counts_against_budgets()) continue;
      budgets->spend(*victim.booking.traits);
      if (const auto* broken = budgets->broken_for(*victim.booking.traits)) {
        return tl::unexpected(broken->name);
      }
    }
  }
  return tl::unexpected(std::string());
}

void Preemption::carry_out(const Job& job, Plan plan) {
  const Member& first = job.first();
  for (const Victims::Victim& victim : plan.victims) {
    const Booking& booking = victim.booking;
    if (booking.tenure == Tenure::kReserved) {
      books_->end_reservation(booking.pod, action::Release::Cause::kReclaimed);
    } else if (booking.tenure == Tenure::kLeaving) {
      continue;
    } else if (books_->quota.queue_of(booking) == first.queue) {
      evict(booking.pod, action::Evict::Cause::kPriority,
            job.gang.empty() ? first.pod->name : job.gang);
    } else {
      evict(booking.pod, action::Evict::Cause::kReclaim, books_->quota.tree()[first.queue].name);
    }
  }
  books_->earmarks.put({Earmark::Kind::kNomination, first.queue, job.priority(), std::move(plan)});
  books_->line.wake_claimants_like(*first.pod, first.queue,
                                   std::bind_front(&Preemption::might_help, this));
}

void Preemption::evict(PodId id, action::Evict::Cause cause, std::string for_whom) {
  books_->doom(id, true);
  evicting_.insert(id);
  books_->actions.emplace_back(action::Evict{id, cause, std::move(for_whom)});
}

void Preemption::note_failed(PodId id) {
  if (evicting_.erase(id) == 0) return;
  books_->doom(id, false);
  spared_until_[id] = books_->now + kSpared;
  for (const PodId nominee : books_->earmarks.waiting_for(id)) books_->unmark(nominee);
}

void Preemption::forget(PodId id) {
  evicting_.erase(id);
  spared_until_.erase(id);
}

void Preemption::note_change() {
  advance_to(review_at_, reviewed_at_ ? *reviewed_at_ + kBetweenReviews : books_->now);
}

void Preemption::review_if_due() {
  if (!review_at_ || *review_at_ > books_->now) return;
  review_at_.reset();
  reviewed_at_ = books_->now;
  books_->line.wake_claimants(std::bind_front(&Preemption::might_help, this));
}

}  // namespace kerf
