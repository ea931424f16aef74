#include "scheduler/requeue/requeuer.h"

#include <algorithm>
#include <string>
#include <utility>

#include "scheduler/index/pod_selection.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {

void Requeuer::on_pod_and_node_changes() {
  const CacheChanges& changes = deps_.cache->changes();
  if (changes.nodes_changed) {
    // When a node's labels change, its pods move to another topology domain.
    const bool any_anti_affinity =
        deps_.ledger->has_anti_affinity() || had_constrained_placeholders_;
    retry(watchers().all(false, [any_anti_affinity](const PodConstraints& pod) {
      return any_anti_affinity || depends_on_other_pods(pod) || !anchor_groups_of(pod).empty();
    }));
  }
  for (const Shared<PodConstraints>& other : changes.arrived) {
    retry(watchers().concerned_by(*other, [&](const PodConstraints& pod) {
      return arrival_could_help(pod, *other, *deps_.object_store);
    }));
  }
  for (const Shared<PodConstraints>& other : changes.departed) on_departure(*other);
  on_placeholder_changes(changes);
  deps_.cache->clear_pod_and_node_changes();
  requeue_owners();
}

void Requeuer::on_departure(const PodConstraints& other) {
  const auto helps = [&](const PodConstraints& pod) {
    return departure_could_help(pod, other, *deps_.object_store);
  };
  retry(watchers().concerned_by(other, helps));
  // The volumes that were chosen for an assumed pod are free for any pod again.
  if (!other.volume_choices.empty()) retry(watchers().all(false, helps));
  if (deps_.quota->is_enabled()) mark_quota_freed(deps_.quota->queue_of(other));
}

// A pod that was refused for violating a placeholder's affinity or spread may become schedulable
// once that placeholder has gone, or once the pods that the placeholder counts have changed.
void Requeuer::on_placeholder_changes(const CacheChanges& changes) {
  const Ledger& ledger = *deps_.ledger;
  const bool had_any =
      std::exchange(had_constrained_placeholders_, ledger.has_constrained_placeholders());
  if (!had_any || watchers().empty() || (changes.arrived.empty() && changes.departed.empty())) {
    return;
  }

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
  for (const auto* others : {&changes.arrived, &changes.departed}) {
    for (const Shared<PodConstraints>& other : *others) {
      std::ranges::for_each(deps_.placer->cluster().pods().placeholders_counting(*other), add);
    }
  }
  if (relaxed.empty()) return;
  retry(watchers().all(false, [&](const PodConstraints& pod) {
    return std::ranges::any_of(relaxed, [&](const Shared<PodConstraints>& placeholder) {
      return could_violate(pod, *placeholder, object_store);
    });
  }));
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
  const auto helps = [&object](const PodConstraints& pod) {
    return change_could_help(pod, object);
  };
  const auto* volume = std::get_if<PersistentVolume>(&object);
  if (const auto* claim = std::get_if<VolumeClaim>(&object)) {
    retry(watchers().using_claim(claim->name, helps));
  } else if (volume != nullptr && !volume->claim.empty()) {
    retry(watchers().using_claim(volume->claim, helps));
  } else if (!std::holds_alternative<DisruptionBudget>(object) &&
             !std::holds_alternative<PodGroup>(object)) {
    retry(watchers().all(volume != nullptr || std::holds_alternative<StorageClass>(object), helps));
  }
}

void Requeuer::requeue_owners() {
  if (opened_reservations_.empty()) return;
  const auto is_opened = [this](PodId id) { return opened_reservations_.contains(id); };
  for (const SchedulingQueue::WaitingPod& waiting_pod : deps_.queue->waiting_pods()) {
    if (std::ranges::any_of(deps_.reservations->open_to(*waiting_pod.queued.pod), is_opened)) {
      deps_.queue->requeue(waiting_pod.queued.id);
    }
  }
  opened_reservations_.clear();
}

void Requeuer::retry_owners_of(const std::set<PodId>& reservations) const {
  const auto is_among_them = [&reservations](PodId id) { return reservations.contains(id); };
  deps_.queue->unschedulable().retry_owners([&](const Pod& pod) {
    deps_.ledger->work().add(5);
    // One member stands for a gang, and the owner may be another.
    return !pod.constraints->scheduling->gang.empty() ||
           std::ranges::any_of(deps_.reservations->open_to(pod), is_among_them);
  });
}

void Requeuer::sync_gangs() const {
  if (deps_.gangs->is_synced()) return;
  SchedulingQueue& scheduling_queue = *deps_.queue;
  for (const std::string& name : deps_.gangs->sync(*deps_.now)) {
    const GangTracker::Gang& gang = *deps_.gangs->find(name);
    deps_.victim_index->note_changed_gang(name);
    deps_.ledger->work().add(2 * gang.members.size());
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
      } else if (!is_backing_off && (gang.start || (gang.awaits_members() && gang.placed > 0))) {
        scheduling_queue.requeue_first(id);
      } else if (!is_backing_off) {
        scheduling_queue.requeue(id);
      }
    }
  }
}

void Requeuer::on_queues_changed() {
  // The order in which pods move decides the order of later retries.
  std::vector<SchedulingQueue::WaitingPod> waiting_pods = deps_.queue->waiting_pods();
  std::ranges::sort(waiting_pods, {}, [](const auto& one) { return one.queued.id; });
  for (const SchedulingQueue::WaitingPod& waiting_pod : waiting_pods) {
    const auto& [queue, problem] =
        deps_.quota->tree().membership_of(*waiting_pod.queued.pod->constraints);
    const Reason reason = waiting_pod.why != nullptr ? waiting_pod.why->reason : Reason::kNoQueue;
    if (!problem.empty() || reason == Reason::kNoQueue || reason == Reason::kQueueAtLimit ||
        reason == Reason::kGuaranteedToOthers || reason == Reason::kGangIncomplete ||
        reason == Reason::kRunTimeTooLong) {
      deps_.queue->requeue(waiting_pod.queued.id);
    }
    deps_.queue->move_to(waiting_pod.queued.id, queue);
  }
}

// The room of an absent member is also open to the waiting members of its gang.
void Requeuer::requeue_nominee(const Booking& booking) const {
  deps_.queue->requeue(booking.pod);
  const GangTracker::Gang* gang = is_an_absent_member(booking.pod)
                                      ? deps_.gangs->find(booking.constraints->scheduling->gang)
                                      : nullptr;
  if (gang == nullptr || !gang->waiting_since) return;
  const auto waiting = std::ranges::find(gang->members, GangTracker::State::kWaiting,
                                         [](const auto& entry) { return entry.second.state; });
  if (waiting != gang->members.end()) deps_.queue->requeue(waiting->first);
}

void Requeuer::make_offer() {
  collect_freed_quota();
  UnschedulablePods& unschedulable = deps_.queue->unschedulable();
  const std::set<NodeId> nodes = deps_.cache->take_freed_nodes();
  const std::set<QueueId> queues = std::exchange(freed_quota_, {});
  deps_.offer->update(unschedulable.has_open_offer(), nodes, queues);
  if (nodes.empty() && queues.empty()) return;

  deps_.backfill->note_freed_nodes(nodes);
  if (deps_.cache->any_pod_declares_run_time()) deps_.backfill->update_reservations();
  // A placeholder hides the freed room from the offer, so the pods that it is for are requeued
  // here.
  std::set<PodId> reservations;
  for (const NodeId node : nodes) {
    for (const Booking& booking : deps_.ledger->bookings(node)) {
      if (booking.is_for_a_waiting_pod()) requeue_nominee(booking);
      if (booking.state == BookingState::kReserved) reservations.insert(booking.pod);
    }
  }
  if (!reservations.empty()) retry_owners_of(reservations);
  // The offer excludes the quota that is reserved for the first job of each queue, so that job is
  // requeued separately.
  for (const auto& [queue, first] : deps_.backfill->firsts_wanting_quota()) {
    if (deps_.offer->frees_quota_of(queue)) deps_.queue->requeue(first);
  }
  // The same holds for a reservation with a start time, whose room is held but not its quota.
  for (const Nominator::Handle& one : deps_.nominator->backfills()) {
    if (one->begins && !queues.empty()) deps_.queue->requeue(one->first());
  }
  unschedulable.start_offer(!queues.empty());
}

}  // namespace kerf
