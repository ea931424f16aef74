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

Requeuer::Requeuer(Dependencies deps)
    : deps_(deps),
      offer_{std::bind_front(&Requeuer::has_room, this), std::bind_front(&Requeuer::suits, this),
             std::bind_front(&Requeuer::admits, this)} {}

void Requeuer::for_pods_and_nodes() {
  const CacheChanges& changes = deps_.cache->changes();
  SchedulingQueue& line = *deps_.queue;
  const ObjectStore& object_store = *deps_.object_store;
  if (changes.nodes_changed) {
    // When a node's labels change, its pods move to another topology domain.
    const bool any_repel =
        !deps_.ledger->anti_affinity_nodes().empty() || had_constrained_placeholders_;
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
    if (other->affinity->pod_anti_affinity.empty()) {
      line.requeue_cross_node(helps);
    } else {
      line.requeue_constrained(helps);
    }
    if (deps_.quota->is_enabled()) relieve(deps_.quota->tree().membership_of(*other).queue);
  }
  for_placeholders(changes);
  deps_.cache->clear_pod_and_node_changes();
}

// A pod that was refused for violating a placeholder's affinity or spread may become schedulable
// once that placeholder has gone, or once the pods that the placeholder counts have changed.
void Requeuer::for_placeholders(const CacheChanges& changes) {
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

void Requeuer::relieve(QueueId queue) {
  const std::vector<QueueId>& path = deps_.quota->tree()[queue].path;
  if (!path.empty()) relieved_.insert(path.back());
}

void Requeuer::collect_relief() {
  for (const QueueId queue : deps_.backfill->take_relieved()) {
    if (deps_.quota->is_enabled()) relieve(queue);
  }
}

void Requeuer::drop_offer() {
  for_pods_and_nodes();
  deps_.cache->take_freed_nodes();
  relieved_.clear();
}

void Requeuer::for_fact(const ClusterObject& object) {
  deps_.queue->requeue_constrained(
      [&object](const Pod& pod) { return change_could_help(*pod.constraints, object); });
}

void Requeuer::for_owners_of(const PodConstraints& reservation) {
  for (const SchedulingQueue::WaitingPod& waiting_pod : deps_.queue->waiting_pods()) {
    if (is_owner(*waiting_pod.queued.pod, reservation)) deps_.queue->requeue(waiting_pod.queued.id);
  }
}

void Requeuer::for_gangs() {
  if (deps_.gangs->is_synced()) return;
  SchedulingQueue& line = *deps_.queue;
  for (const std::string& name : deps_.gangs->sync(*deps_.now)) {
    const GangTracker::Gang& gang = *deps_.gangs->find(name);
    std::vector<PodId> waiting;
    for (const auto& [id, member] : gang.members) {
      if (member.state == GangTracker::State::kWaiting) waiting.push_back(id);
    }
    // The backoff after one member's failed bind applies to the whole gang.
    const bool pauses =
        std::ranges::any_of(waiting, [&](PodId id) { return line.is_backing_off(id); });
    for (const PodId id : waiting) {
      if (gang.members_needed == 0) {
        line.requeue_with_gang(id);
      } else if (!pauses && gang.start) {
        line.requeue_first(id);
      } else if (!pauses) {
        line.requeue(id);
      }
    }
  }
}

void Requeuer::for_new_queues() {
  for (const SchedulingQueue::WaitingPod& waiting_pod : deps_.queue->waiting_pods()) {
    const auto& [queue, problem] =
        deps_.quota->tree().membership_of(*waiting_pod.queued.pod->constraints);
    const Reason reason = waiting_pod.why != nullptr ? waiting_pod.why->reason : Reason::kNoQueue;
    if (!problem.empty() || reason == Reason::kNoQueue || reason == Reason::kQueueAtLimit ||
        reason == Reason::kKeptForOthers || reason == Reason::kGangIncomplete) {
      deps_.queue->requeue(waiting_pod.queued.id);
    }
    deps_.queue->move_to(waiting_pod.queued.id, queue);
  }
}

const SchedulingQueue::Offer& Requeuer::make_offer() {
  collect_relief();
  freed_nodes_ = deps_.cache->take_freed_nodes();
  offered_relief_ = std::exchange(relieved_, {});
  offer_.frees_quota = !offered_relief_.empty();
  without_backfill_reservation_.clear();
  if (freed_nodes_.empty() && !offer_.frees_quota) return offer_;

  deps_.backfill->note_freed_nodes(freed_nodes_);
  if (deps_.cache->anybody_declares_a_run_time()) deps_.backfill->bring_up_to_date();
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
  std::vector<QueueId> queues(offered_relief_.begin(), offered_relief_.end());
  if (deps_.quota->keeps_anything_idle()) queues = {QueueTree::kRoot};
  for (std::size_t i = 0; i < queues.size(); ++i) {
    const std::vector<QueueId>& children = deps_.quota->tree()[queues[i]].children;
    if (const auto first = deps_.backfill->first_wanting_quota(queues[i])) {
      deps_.queue->requeue(*first);
    }
    queues.insert(queues.end(), children.begin(), children.end());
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

bool Requeuer::suits(const Pod& pod) const {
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

bool Requeuer::admits(QueueId queue, const Request& request, bool fits_an_opening) const {
  const Quota& quota = *deps_.quota;
  if (!quota.is_enabled()) return true;
  const bool is_relieved = offered_relief_.contains(quota.tree()[queue].path.back()) ||
                           (offer_.frees_quota && quota.keeps_anything_idle());
  if (!fits_an_opening && !is_relieved) return false;
  const ReservedQuota* ahead = fits_an_opening && !without_backfill_reservation_.empty()
                                   ? nullptr
                                   : deps_.backfill->quota_reserved_in(queue, nullptr);
  ScoreIndex& index = deps_.placer->index();
  const Amounts cost = quota.cost_model().least(request, index.shape_of(request), PodConstraints());
  return !refusal_by_quota(quota, queue, cost, ahead) &&
         (fits_an_opening || index.fits_anywhere(request));
}

}  // namespace kerf
