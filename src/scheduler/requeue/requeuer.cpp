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

Requeuer::Requeuer(Books& books, Backfill& backfill)
    : books_(&books),
      backfill_(&backfill),
      offer_{std::bind_front(&Requeuer::has_room, this), std::bind_front(&Requeuer::suits, this),
             std::bind_front(&Requeuer::admits, this)} {}

void Requeuer::for_pods_and_nodes() {
  CacheChanges& changes = books_->cache.changes();
  SchedulingQueue& line = books_->queue;
  const ObjectStore& object_store = books_->object_store;
  if (std::exchange(changes.nodes_changed, false)) {
    // A node that changes its labels takes its pods to another domain.
    const bool any_repel =
        !books_->ledger.anti_affinity_nodes().empty() || had_constrained_placeholders_;
    line.requeue_constrained([any_repel](const Pod& pod) {
      return any_repel || depends_on_other_pods(*pod.constraints);
    });
  }
  for (const Shared<PodConstraints>& other : changes.arrived) {
    line.requeue_cross_node(
        [&](const Pod& pod) { return arrival_could_help(*pod.constraints, *other, object_store); });
  }
  for (const Shared<PodConstraints>& other : changes.departed) {
    const auto helps = [&](const Pod& pod) {
      return departure_could_help(*pod.constraints, *other, object_store);
    };
    other->affinity->pod_anti_affinity.empty() ? line.requeue_cross_node(helps)
                                               : line.requeue_constrained(helps);
    if (books_->quota.is_enabled()) relieve(books_->quota.tree().membership_of(*other).queue);
  }
  for_placeholders(changes);
  changes.arrived.clear();
  changes.departed.clear();
}

// A pod that would break a stand-in's affinity or spread may go once that stand-in has gone, or the
// pods that it counts have changed.
void Requeuer::for_placeholders(const CacheChanges& changes) {
  const Ledger& ledger = books_->ledger;
  const bool had_any =
      std::exchange(had_constrained_placeholders_, !ledger.constrained_placeholder_nodes().empty());
  if (!had_any || (changes.arrived.empty() && changes.departed.empty())) return;

  const ObjectStore& object_store = books_->object_store;
  std::vector<Shared<PodConstraints>> relaxed;
  const auto add = [&relaxed](const Shared<PodConstraints>& constraints) {
    if (relaxed.empty() || relaxed.back()->affinity != constraints->affinity)
      relaxed.push_back(constraints);
  };
  for (const Shared<PodConstraints>& other : changes.departed) {
    if (has_one_sided_constraints(*other)) add(other);
  }
  for (const auto& [node, count] : ledger.constrained_placeholder_nodes()) {
    for (const Booking& booking : ledger.bookings(node)) {
      const auto is_counted = [&](const Shared<PodConstraints>& other) {
        return could_violate(*other, *booking.constraints, object_store);
      };
      if (booking.is_a_placeholder() && (std::ranges::any_of(changes.arrived, is_counted) ||
                                         std::ranges::any_of(changes.departed, is_counted))) {
        add(booking.constraints);
      }
    }
  }
  if (relaxed.empty()) return;
  books_->queue.requeue_constrained([&](const Pod& pod) {
    return std::ranges::any_of(relaxed, [&](const Shared<PodConstraints>& placeholder) {
      return could_violate(*pod.constraints, *placeholder, object_store);
    });
  });
}

void Requeuer::relieve(QueueId queue) {
  const std::vector<QueueId>& path = books_->quota.tree()[queue].path;
  if (!path.empty()) relieved_.insert(path.back());
}

void Requeuer::collect_relief() {
  for (const QueueId queue : backfill_->take_relieved()) {
    if (books_->quota.is_enabled()) relieve(queue);
  }
}

void Requeuer::drop_offer() {
  for_pods_and_nodes();
  books_->cache.changes().freed_nodes.clear();
  relieved_.clear();
}

void Requeuer::for_fact(const ClusterObject& object) {
  books_->queue.requeue_constrained(
      [&object](const Pod& pod) { return change_could_help(*pod.constraints, object); });
}

void Requeuer::for_owners_of(const PodConstraints& reservation) {
  for (const SchedulingQueue::WaitingPod& waiting_pod : books_->queue.waiting_pods()) {
    if (is_owner(*waiting_pod.queued.pod, reservation))
      books_->queue.requeue(waiting_pod.queued.id);
  }
}

void Requeuer::for_gangs() {
  if (books_->gangs.is_synced()) return;
  SchedulingQueue& line = books_->queue;
  for (const std::string& name : books_->gangs.sync(books_->now)) {
    const GangTracker::Gang& gang = *books_->gangs.find(name);
    std::vector<PodId> waiting;
    for (const auto& [id, member] : gang.members) {
      if (member.state == GangTracker::State::kWaiting) waiting.push_back(id);
    }
    // The pause after a failed bind is the whole gang's.
    const bool pauses =
        std::ranges::any_of(waiting, [&](PodId id) { return line.is_backing_off(id); });
    for (const PodId id : waiting) {
      if (gang.members_needed == 0) {
        line.requeue_with_gang(id);
      } else if (!pauses) {
        gang.start ? line.requeue_first(id) : line.requeue(id);
      }
    }
  }
}

void Requeuer::for_new_queues() {
  for (const SchedulingQueue::WaitingPod& waiting_pod : books_->queue.waiting_pods()) {
    const auto& [queue, problem] =
        books_->quota.tree().membership_of(*waiting_pod.queued.pod->constraints);
    const Reason reason = waiting_pod.why != nullptr ? waiting_pod.why->reason : Reason::kNoQueue;
    if (!problem.empty() || reason == Reason::kNoQueue || reason == Reason::kQueueAtLimit ||
        reason == Reason::kKeptForOthers || reason == Reason::kGangIncomplete) {
      books_->queue.requeue(waiting_pod.queued.id);
    }
    books_->queue.move_to(waiting_pod.queued.id, queue);
  }
}

const SchedulingQueue::Offer& Requeuer::make_offer() {
  collect_relief();
  freed_nodes_ = std::exchange(books_->cache.changes().freed_nodes, {});
  offered_relief_ = std::exchange(relieved_, {});
  offer_.frees_quota = !offered_relief_.empty();
  without_backfill_reservation_.clear();
  if (freed_nodes_.empty() && !offer_.frees_quota) return offer_;

  backfill_->note_freed_nodes(freed_nodes_);
  if (books_->cache.anybody_declares_a_run_time()) backfill_->bring_up_to_date();
  const bool is_timed = backfill_->expected_start().has_value();
  for (const NodeId node : freed_nodes_) {
    // Its own earmark hides the opening from a pod.
    for (const Booking& nomination : books_->cache.nominations_on(node)) {
      books_->queue.requeue(nomination.pod);
    }
    if (!is_timed || books_->cache.nominations_on(node).empty()) continue;
    NodeState& state = without_backfill_reservation_.emplace_back(books_->ledger.empty_state(node));
    for (const Booking& booking : books_->ledger.bookings(node)) {
      if (booking.state != BookingState::kBackfillReserved) state.take(booking);
    }
  }
  // The offer of quota leaves room for the first job of each queue, so that one is woken apart.
  std::vector<QueueId> queues(offered_relief_.begin(), offered_relief_.end());
  if (books_->quota.keeps_anything_idle()) queues = {QueueTree::kRoot};
  for (std::size_t i = 0; i < queues.size(); ++i) {
    const std::vector<QueueId>& children = books_->quota.tree()[queues[i]].children;
    if (const auto first = backfill_->first_wanting_quota(queues[i])) books_->queue.requeue(*first);
    queues.insert(queues.end(), children.begin(), children.end());
  }
  books_->queue.offer(offer_);
  return offer_;
}

bool Requeuer::has_room(const Request& request) const {
  const Shape& shape = books_->placer.index().shape_of(request);
  return std::ranges::any_of(freed_nodes_,
                             [&](NodeId id) { return fits(books_->ledger.state(id), shape); }) ||
         std::ranges::any_of(without_backfill_reservation_,
                             [&](const NodeState& node) { return fits(node, shape); });
}

bool Requeuer::suits(const Pod& pod) const {
  const SchedulingPolicy& scheduling = *pod.constraints->scheduling;
  if (!scheduling.gang.empty()) return true;  // The room may suit another member.
  if (!without_backfill_reservation_.empty() && backfill_->ends_in_time(scheduling.run_time))
    return true;
  const Ledger& ledger = books_->ledger;
  const Shape& shape = books_->placer.index().shape_of(pod.request);
  return std::ranges::any_of(freed_nodes_, [&](NodeId id) {
    return fits(ledger.state(id), shape) &&
           selects_node(*pod.constraints->affinity, ledger.node(id)) &&
           !conflict_on_node(ledger, id, *pod.constraints);
  });
}

bool Requeuer::admits(QueueId queue, const Request& request, bool fits_an_opening) const {
  const Quota& quota = books_->quota;
  if (!quota.is_enabled()) return true;
  const bool is_relieved = offered_relief_.contains(quota.tree()[queue].path.back()) ||
                           (offer_.frees_quota && quota.keeps_anything_idle());
  if (!fits_an_opening && !is_relieved) return false;
  const ReservedQuota* ahead = fits_an_opening && !without_backfill_reservation_.empty()
                                   ? nullptr
                                   : backfill_->quota_reserved_in(queue, nullptr);
  ScoreIndex& index = books_->placer.index();
  const Amounts cost = quota.cost_model().least(request, index.shape_of(request), PodConstraints());
  return !refusal_by_quota(quota, queue, cost, ahead) &&
         (fits_an_opening || index.fits_anywhere(request));
}

}  // namespace kerf
