#include "scheduler/requeue/requeuer.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "scheduler/filters/node_rules.h"
#include "scheduler/filters/placeholder_constraints.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {

Waking::Waking(Books& books, Backfill& backfill)
    : books_(&books),
      backfill_(&backfill),
      offer_{std::bind_front(&Waking::has_room, this), std::bind_front(&Waking::suits, this),
             std::bind_front(&Waking::admits, this)} {}

void Waking::for_pods_and_nodes() {
  Changes& changes = books_->residents.changes();
  WaitingLine& line = books_->line;
  const Catalog& catalog = books_->catalog;
  if (std::exchange(changes.nodes_changed, false)) {
    // A node that changes its labels takes its pods to another domain.
    const bool any_repel = !books_->ledger.repelling_nodes().empty() || had_guarded_nodes_;
    line.wake_constrained(
        [any_repel](const Pod& pod) { return any_repel || depends_on_other_pods(*pod.traits); });
  }
  for (const Shared<Traits>& other : changes.arrived) {
    line.wake_watchful(
        [&](const Pod& pod) { return arrival_could_help(*pod.traits, *other, catalog); });
  }
  for (const Shared<Traits>& other : changes.departed) {
    const auto helps = [&](const Pod& pod) {
      return departure_could_help(*pod.traits, *other, catalog);
    };
    other->affinity->away_from.empty() ? line.wake_watchful(helps) : line.wake_constrained(helps);
    if (books_->quota.is_on()) relieve(books_->quota.tree().membership_of(*other).queue);
  }
  for_stand_ins(changes);
  changes.arrived.clear();
  changes.departed.clear();
}

// A pod that would break a stand-in's affinity or spread may go once that stand-in has gone, or the
// pods that it counts have changed.
void Waking::for_stand_ins(const Changes& changes) {
  const Ledger& ledger = books_->ledger;
  const bool had_any = std::exchange(had_guarded_nodes_, !ledger.guarded_nodes().empty());
  if (!had_any || (changes.arrived.empty() && changes.departed.empty())) return;

  const Catalog& catalog = books_->catalog;
  std::vector<Shared<Traits>> relaxed;
  const auto add = [&relaxed](const Shared<Traits>& traits) {
    if (relaxed.empty() || relaxed.back()->affinity != traits->affinity) relaxed.push_back(traits);
  };
  for (const Shared<Traits>& other : changes.departed) {
    if (can_be_thwarted(*other)) add(other);
  }
  for (const auto& [node, count] : ledger.guarded_nodes()) {
    for (const Booking& booking : ledger.bookings(node)) {
      const auto is_counted = [&](const Shared<Traits>& other) {
        return could_thwart(*other, *booking.traits, catalog);
      };
      if (booking.is_a_stand_in() && (std::ranges::any_of(changes.arrived, is_counted) ||
                                      std::ranges::any_of(changes.departed, is_counted))) {
        add(booking.traits);
      }
    }
  }
  if (relaxed.empty()) return;
  books_->line.wake_constrained([&](const Pod& pod) {
    return std::ranges::any_of(relaxed, [&](const Shared<Traits>& stand_in) {
      return could_thwart(*pod.traits, *stand_in, catalog);
    });
  });
}

void Waking::relieve(QueueId queue) {
  const std::vector<QueueId>& path = books_->quota.tree()[queue].path;
  if (!path.empty()) relieved_.insert(path.back());
}

void Waking::collect_relief() {
  for (const QueueId queue : backfill_->take_relieved()) {
    if (books_->quota.is_on()) relieve(queue);
  }
}

void Waking::drop_offer() {
  for_pods_and_nodes();
  books_->residents.changes().openings.clear();
  relieved_.clear();
}

void Waking::for_fact(const Fact& fact) {
  books_->line.wake_constrained(
      [&fact](const Pod& pod) { return change_could_help(*pod.traits, fact); });
}

void Waking::for_owners_of(const Traits& reservation) {
  for (const WaitingLine::Waiter& waiter : books_->line.waiters()) {
    if (is_owner(*waiter.turn.pod, reservation)) books_->line.wake(waiter.turn.id);
  }
}

void Waking::for_gangs() {
  if (books_->gangs.is_settled()) return;
  WaitingLine& line = books_->line;
  for (const std::string& name : books_->gangs.settle(books_->now)) {
    const Gangs::Gang& gang = *books_->gangs.find(name);
    std::vector<PodId> waiting;
    for (const auto& [id, fellow] : gang.fellows) {
      if (fellow.state == Gangs::State::kWaiting) waiting.push_back(id);
    }
    // The pause after a failed bind is the whole gang's.
    const bool pauses =
        std::ranges::any_of(waiting, [&](PodId id) { return line.is_backing_off(id); });
    for (const PodId id : waiting) {
      if (gang.owed == 0) {
        line.wake_with_gang(id);
      } else if (!pauses) {
        gang.start ? line.hurry(id) : line.wake(id);
      }
    }
  }
}

void Waking::for_new_queues() {
  for (const WaitingLine::Waiter& waiter : books_->line.waiters()) {
    const auto& [queue, problem] = books_->quota.tree().membership_of(*waiter.turn.pod->traits);
    const Reason reason = waiter.why != nullptr ? waiter.why->reason : Reason::kNoQueue;
    if (!problem.empty() || reason == Reason::kNoQueue || reason == Reason::kQueueAtLimit ||
        reason == Reason::kKeptForOthers || reason == Reason::kGangIncomplete) {
      books_->line.wake(waiter.turn.id);
    }
    books_->line.move_to(waiter.turn.id, queue);
  }
}

const WaitingLine::Offer& Waking::make_offer() {
  collect_relief();
  openings_ = std::exchange(books_->residents.changes().openings, {});
  offered_relief_ = std::exchange(relieved_, {});
  offer_.relief = !offered_relief_.empty();
  beneath_earmark_.clear();
  if (openings_.empty() && !offer_.relief) return offer_;

  backfill_->note_openings(openings_);
  if (books_->residents.anybody_declares_a_run_time()) backfill_->bring_up_to_date();
  const bool is_timed = backfill_->expected_start().has_value();
  for (const NodeId node : openings_) {
    // Its own earmark hides the opening from a pod.
    for (const Booking& earmark : books_->residents.earmarks_on(node)) {
      books_->line.wake(earmark.pod);
    }
    if (!is_timed || books_->residents.earmarks_on(node).empty()) continue;
    NodeState& state = beneath_earmark_.emplace_back(books_->ledger.empty_state(node));
    for (const Booking& booking : books_->ledger.bookings(node)) {
      if (booking.tenure != Tenure::kEarmarked) state.take(booking);
    }
  }
  // The offer of quota leaves room for the first job of each queue, so that one is woken apart.
  std::vector<QueueId> queues(offered_relief_.begin(), offered_relief_.end());
  if (books_->quota.keeps_anything_idle()) queues = {QueueTree::kRoot};
  for (std::size_t i = 0; i < queues.size(); ++i) {
    const std::vector<QueueId>& children = books_->quota.tree()[queues[i]].children;
    if (const auto first = backfill_->first_wanting_quota(queues[i])) books_->line.wake(*first);
    queues.insert(queues.end(), children.begin(), children.end());
  }
  books_->line.offer(offer_);
  return offer_;
}

bool Waking::has_room(const Request& request) const {
  const Shape& shape = books_->placer.index().shape_of(request);
  return std::ranges::any_of(openings_,
                             [&](NodeId id) { return fits(books_->ledger.state(id), shape); }) ||
         std::ranges::any_of(beneath_earmark_,
                             [&](const NodeState& node) { return fits(node, shape); });
}

bool Waking::suits(const Pod& pod) const {
  const Tenancy& tenancy = *pod.traits->tenancy;
  if (!tenancy.gang.empty()) return true;  // The room may suit another member.
  if (!beneath_earmark_.empty() && backfill_->ends_in_time(tenancy.run_time)) return true;
  const Ledger& ledger = books_->ledger;
  const Shape& shape = books_->placer.index().shape_of(pod.request);
  return std::ranges::any_of(openings_, [&](NodeId id) {
    return fits(ledger.state(id), shape) && selects_node(*pod.traits->affinity, ledger.node(id)) &&
           !clash_on_node(ledger, id, *pod.traits);
  });
}

bool Waking::admits(QueueId queue, const Request& request, bool fits_an_opening) const {
  const Quota& quota = books_->quota;
  if (!quota.is_on()) return true;
  const bool is_relieved = offered_relief_.contains(quota.tree()[queue].path.back()) ||
                           (offer_.relief && quota.keeps_anything_idle());
  if (!fits_an_opening && !is_relieved) return false;
  const Ahead* ahead =
      fits_an_opening && !beneath_earmark_.empty() ? nullptr : backfill_->ahead_in(queue, nullptr);
  Index& index = books_->placer.index();
  const Amounts cost = quota.measure().least(request, index.shape_of(request), Traits());
  return !refusal_by_quota(quota, queue, cost, ahead) &&
         (fits_an_opening || index.fits_anywhere(request));
}

}  // namespace kerf
