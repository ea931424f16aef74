#include "scheduler/requeue/requeuer.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "base/containers.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/filters/placeholder_constraints.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {

Requeuer::Requeuer(Dependencies deps)
    : deps_(deps),
      offer_{std::bind_front(&Requeuer::has_room, this),
             std::bind_front(&Requeuer::passes_filters, this),
             std::bind_front(&Requeuer::quota_admits, this)} {}

void Requeuer::on_pod_and_node_changes() {
  const CacheChanges& changes = deps_.cache->changes();
  SchedulingQueue& scheduling_queue = *deps_.queue;
  const ObjectStore& object_store = *deps_.object_store;
  if (changes.nodes_changed) {
    // When a node's labels change, its pods move to another topology domain.
    const bool any_anti_affinity =
        !deps_.ledger->anti_affinity_nodes().empty() || had_constrained_placeholders_;
    scheduling_queue.requeue_constrained([any_anti_affinity](const Pod& pod) {
      return any_anti_affinity || depends_on_other_pods(*pod.constraints);
    });
  }
  for (const Shared<PodConstraints>& other : changes.arrived) {
    scheduling_queue.requeue_cross_node(
        [&](const Pod& pod) { return arrival_could_help(*pod.constraints, *other, object_store); });
  }
  for (const Shared<PodConstraints>& other : changes.departed) {
    const auto helps = [&](const Pod& pod) {
      return departure_could_help(*pod.constraints, *other, object_store);
    };
    if (other->affinity->pod_anti_affinity.empty()) {
      scheduling_queue.requeue_cross_node(helps);
    } else {
      scheduling_queue.requeue_constrained(helps);
    }
    if (deps_.quota->is_enabled()) {
      mark_quota_freed(deps_.quota->queue_of(*other));
    }
  }
  on_placeholder_changes(changes);
  deps_.cache->clear_pod_and_node_changes();
}

// A pod that was refused for violating a placeholder's affinity or spread may become schedulable
// once that placeholder has gone, or once the pods that the placeholder counts have changed.
void Requeuer::on_placeholder_changes(const CacheChanges& changes) {
  const Ledger& ledger = *deps_.ledger;
  const bool had_any =
      std::exchange(had_constrained_placeholders_, !ledger.constrained_placeholder_nodes().empty());
  if (!had_any || (changes.arrived.empty() && changes.departed.empty())) return;

  const ObjectStore& object_store = *deps_.object_store;
  std::vector<Shared<PodConstraints>> relaxed;
  const auto add = [&relaxed](const Shared<PodConstraints>& constraints) {
    if (relaxed.empty() || relaxed.back()->affinity != constraints->affinity) {
      relaxed.push_back(constraints);
    }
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
  deps_.queue->requeue_constrained([&](const Pod& pod) {
    return std::ranges::any_of(relaxed, [&](const Shared<PodConstraints>& placeholder) {
      return could_violate(*pod.constraints, *placeholder, object_store);
    });
  });
}

void Requeuer::mark_quota_freed(QueueId queue) {
  const std::vector<QueueId>& path = deps_.quota->tree()[queue].path;
  if (!path.empty()) freed_quota_.insert(path.back());
}

void Requeuer::collect_freed_quota() {
  for (const QueueId queue : deps_.backfill->take_freed_quota()) {
    if (deps_.quota->is_enabled()) mark_quota_freed(queue);
  }
}

void Requeuer::drop_offer() {
  on_pod_and_node_changes();
  deps_.cache->take_freed_nodes();
  freed_quota_.clear();
}

void Requeuer::on_object_changed(const ClusterObject& object) const {
  deps_.queue->requeue_constrained(
      [&object](const Pod& pod) { return change_could_help(*pod.constraints, object); });
}

void Requeuer::requeue_owners_of(const PodConstraints& reservation) const {
  for (const SchedulingQueue::WaitingPod& waiting_pod : deps_.queue->waiting_pods()) {
    if (is_owner(*waiting_pod.queued.pod, reservation)) deps_.queue->requeue(waiting_pod.queued.id);
  }
}

void Requeuer::sync_gangs() const {
  if (deps_.gangs->is_synced()) return;
  SchedulingQueue& scheduling_queue = *deps_.queue;
  for (const std::string& name : deps_.gangs->sync(*deps_.now)) {
    const GangTracker::Gang& gang = *deps_.gangs->find(name);
    std::vector<PodId> waiting;
    for (const auto& [id, member] : gang.members) {
      if (member.state == GangTracker::State::kWaiting) waiting.push_back(id);
    }
    // The backoff after one member's failed bind applies to the whole gang.
    const bool is_backing_off =
        std::ranges::any_of(waiting, [&](PodId id) { return scheduling_queue.is_backing_off(id); });
    for (const PodId id : waiting) {
      if (gang.members_needed == 0) {
        scheduling_queue.requeue_with_gang(id);
      } else if (!is_backing_off && gang.start) {
        scheduling_queue.requeue_first(id);
      } else if (!is_backing_off) {
        scheduling_queue.requeue(id);
      }
    }
  }
}

void Requeuer::on_queues_changed() {
  for (const SchedulingQueue::WaitingPod& waiting_pod : deps_.queue->waiting_pods()) {
    const auto& [queue, problem] =
        deps_.quota->tree().membership_of(*waiting_pod.queued.pod->constraints);
    const Reason reason = waiting_pod.why != nullptr ? waiting_pod.why->reason : Reason::kNoQueue;
    if (!problem.empty() || reason == Reason::kNoQueue || reason == Reason::kQueueAtLimit ||
        reason == Reason::kGuaranteedToOthers || reason == Reason::kGangIncomplete) {
      deps_.queue->requeue(waiting_pod.queued.id);
    }
    deps_.queue->move_to(waiting_pod.queued.id, queue);
  }
}

const SchedulingQueue::Offer& Requeuer::make_offer() {
  collect_freed_quota();
  freed_nodes_ = deps_.cache->take_freed_nodes();
  offered_quota_ = std::exchange(freed_quota_, {});
  offer_.frees_quota = !offered_quota_.empty();
  without_backfill_reservation_.clear();
  if (freed_nodes_.empty() && !offer_.frees_quota) return offer_;

  deps_.backfill->note_freed_nodes(freed_nodes_);
  if (deps_.cache->any_pod_declares_run_time()) deps_.backfill->update_reservation();
  const bool is_timed = deps_.backfill->expected_start().has_value();
  for (const NodeId node : freed_nodes_) {
    // A nominated pod's own booking hides the freed room from the offer, so it is requeued here.
    for (const Booking& nomination : deps_.cache->nominations_on(node)) {
      deps_.queue->requeue(nomination.pod);
    }
    if (!is_timed || deps_.cache->nominations_on(node).empty()) continue;
    NodeState& state = without_backfill_reservation_.emplace_back(deps_.ledger->empty_state(node));
    for (const Booking& booking : deps_.ledger->bookings(node)) {
      if (booking.state != BookingState::kBackfillReserved) state.take(booking);
    }
  }
  // The offer excludes the quota that is reserved for the first job of each queue, so that job is
  // requeued separately.
  std::vector<QueueId> queues(offered_quota_.begin(), offered_quota_.end());
  if (deps_.quota->has_non_lending_queue()) queues = {QueueTree::kRoot};
  for (std::size_t i = 0; i < queues.size(); ++i) {
    const std::vector<QueueId>& children = deps_.quota->tree()[queues[i]].children;
    if (const auto first = deps_.backfill->first_wanting_quota(queues[i])) {
      deps_.queue->requeue(*first);
    }
    append(queues, children);
  }
  deps_.queue->offer(offer_);
  return offer_;
}

bool Requeuer::has_room(const Request& request) const {
  const Shape& shape = deps_.placer->index().shape_of(request);
  return std::ranges::any_of(freed_nodes_,
                             [&](NodeId id) { return fits(deps_.ledger->state(id), shape); }) ||
         std::ranges::any_of(without_backfill_reservation_,
                             [&](const NodeState& node) { return fits(node, shape); });
}

bool Requeuer::passes_filters(const Pod& pod) const {
  const SchedulingPolicy& scheduling = *pod.constraints->scheduling;
  if (!scheduling.gang.empty()) return true;  // The room may suit another member of the gang.
  if (!without_backfill_reservation_.empty() && deps_.backfill->ends_in_time(scheduling.run_time)) {
    return true;
  }
  const Ledger& ledger = *deps_.ledger;
  const Shape& shape = deps_.placer->index().shape_of(pod.request);
  return std::ranges::any_of(freed_nodes_, [&](NodeId id) {
    return fits(ledger.state(id), shape) &&
           selects_node(*pod.constraints->affinity, ledger.node(id)) &&
           !conflict_on_node(ledger, id, *pod.constraints);
  });
}

bool Requeuer::quota_admits(QueueId queue, const Request& request, bool fits_freed_node) const {
  const Quota& quota = *deps_.quota;
  if (!quota.is_enabled()) return true;
  const bool has_freed_quota = offered_quota_.contains(quota.tree()[queue].path.back()) ||
                               (offer_.frees_quota && quota.has_non_lending_queue());
  if (!fits_freed_node && !has_freed_quota) return false;
  const ReservedQuota* ahead = fits_freed_node && !without_backfill_reservation_.empty()
                                   ? nullptr
                                   : deps_.backfill->quota_reserved_in(queue, nullptr);
  ScoreIndex& index = deps_.placer->index();
  const Amounts cost = quota.cost_model().least(request, index.shape_of(request), PodConstraints());
  return !refusal_by_quota(quota, queue, cost, ahead) &&
         (fits_freed_node || index.fits_anywhere(request));
}

}  // namespace kerf
