#include "scheduler/event_handlers.h"

#include <algorithm>
#include <set>
#include <string>
#include <variant>

#include "scheduler/ledger/placeholders.h"

namespace kerf {

namespace {

// A time that is further ahead is a mistake, such as a local time without its zone. It would make
// the pod the first victim, and cut its notice short.
void ignore_future_checkpoint(Shared<PodConstraints>& pod, Millis now) {
  constexpr Millis kClockSkew{60'000};
  if (pod->scheduling->checkpointed_at <= now + kClockSkew) return;
  edit_scheduling(pod, [](SchedulingPolicy& scheduling) { scheduling.checkpointed_at.reset(); });
}

}  // namespace

bool may_affect_placement(std::span<const Event> events, const EngineOptions& options) {
  if (options.load_rules) return !events.empty();
  return !std::ranges::all_of(events, [](const Event& event) {
    const auto* change = std::get_if<event::ObjectChanged>(&event);
    return change != nullptr && std::holds_alternative<NodeLoad>(change->object);
  });
}

void EventHandlers::handle(std::vector<Event>& events) {
  const bool matters = may_affect_placement(events, *deps_.options);
  for (Event& event : events) dispatch(event);
  if (matters) {
    sync_claims();
    if (std::exchange(topology_changed_, false)) {
      deps_.ledger->for_each_node([this](NodeId node) { deps_.cache->mark_freed(node); });
    }
    deps_.preemptor->note_change();
  }
  if (deps_.cache->take_quota_is_stale()) deps_.quota->invalidate_sums();
  for (const PodId id : deps_.cache->take_lost_nominations()) on_nomination_lost(id);
}

void EventHandlers::dispatch(Event& event) {
  std::visit([this](auto& one) { on(one); }, event);
}

// Called when the node that this pod was nominated to has been replaced or removed. A preemptor is
// retried before all other pods, so that none of them takes the room that was cleared for it.
void EventHandlers::on_nomination_lost(PodId id) const {
  const Nominator::Handle lost = deps_.nominator->of(id);
  if (!lost) return;
  deps_.nominator->clear_and_requeue(id);
  if (lost->kind == Nomination::Kind::kPreemption) {
    deps_.queue->requeue_first(is_an_absent_member(id) ? lost->first() : id);
  }
}

// Updates the nodes and pods that are affected by changes to ResourceSlices and ResourceClaims.
void EventHandlers::sync_claims() {
  const std::set<std::string> names = deps_.object_store->take_nodes_with_new_devices();
  for (const std::string& name : names) {
    if (const auto node = deps_.ledger->find_node(name)) put_node(deps_.cache->copy_of(*node));
    deps_.claim_tracker->note_changed_on(name);
  }
  if (!names.empty()) deps_.requeuer->on_object_changed(ResourceSlice());
  std::vector<Event> stale = deps_.claim_tracker->take_stale_pods();
  for (Event& event : stale) dispatch(event);
  deps_.claim_tracker->hold_unused_claims();
}

void EventHandlers::put_node(Node node) const {
  const std::string name = node.name;
  const bool is_new = !deps_.ledger->find_node(name);
  if (is_new) deps_.claim_tracker->note_changed_on("");
  deps_.object_store->devices().add_gpus_to(node);
  deps_.cache->put_node(std::move(node));
  if (!is_new) return;
  // No pod could take these reservations while their node was missing.
  for (const Booking& booking : deps_.ledger->bookings(*deps_.ledger->find_node(name))) {
    if (booking.state == BookingState::kReserved) {
      deps_.requeuer->note_open_reservation(booking.pod);
    }
  }
}

void EventHandlers::on(event::NodeChanged& event) const { put_node(std::move(event.node)); }

void EventHandlers::on(const event::NodeRemoved& event) const {
  deps_.cache->remove_node(event.name);
  deps_.claim_tracker->note_changed_on("");
}

void EventHandlers::on(event::PodPending& event) const {
  const Pod* old = deps_.queue->find(event.id);
  const Pod& pod = event.pod;
  // A pod is never unbound, so this update is older than the pod's binding.
  if (old == nullptr &&
      (deps_.cache->contains(event.id) || deps_.reservations->is_retired(event.id))) {
    return;
  }
  deps_.claim_tracker->resolve(event.id, event.pod);
  deps_.time_limits->fill_in_run_time(event.pod.constraints);
  deps_.isolation->apply_to(event.pod);
  if (!deps_.epochs->policy().shares_gpus()) event.pod.request = pod.request.in_whole_gpus();
  // The GPUs that a pod's ResourceClaims request are known only once those claims exist.
  const bool is_first_seen =
      old == nullptr || (old->hold && !pod.constraints->resource_claims.empty());
  if (is_first_seen && !pod.hold) deps_.epochs->observe(pod.request);
  if (old != nullptr &&
      (old->request != pod.request || old->constraints != pod.constraints || pod.hold)) {
    deps_.nominator->clear_and_requeue(event.id);
    deps_.backfill->forget(event.id);
    deps_.preemptor->drop_search(event.id);
  }
  if (!deps_.queue->is_assumed(event.id)) {
    deps_.gangs->put(
        event.id, {GangTracker::State::kWaiting, pod.constraints, ResourceTotals::of(pod.request)});
  }
  if (pod.constraints->scheduling->reservation) {
    deps_.reservations->put(event.id, pod.constraints, false);
    deps_.dated_reservations->note_waiting(event.id, *pod.constraints);
  }
  // An earlier engine preempted for this pod. It is tried first, so that no other pod takes its
  // room.
  const bool was_nominated = old == nullptr && !pod.nominated_node.empty();
  const QueueId queue_id = deps_.quota->queue_of(*pod.constraints);
  deps_.queue->put(event.id, std::move(event.pod), queue_id);
  if (was_nominated) deps_.queue->requeue_first(event.id);
}

void EventHandlers::on(event::PodBound& event) const {
  const PodId id = event.id;
  if (deps_.reservations->is_retired(id)) return;
  deps_.claim_tracker->resolve(id, event.bound_pod);
  deps_.time_limits->fill_in_run_time(event.bound_pod.constraints);
  QueueIsolation::apply_to(event.bound_pod);
  ignore_future_checkpoint(event.bound_pod.constraints, *deps_.now);
  const Request& request = event.bound_pod.request;
  const bool is_known = deps_.cache->contains(id);
  // System pods on every node would swamp the learned workload, so bound pods count only with GPUs.
  if (!is_known && deps_.queue->find(id) == nullptr && !request.gpu.is_none()) {
    deps_.epochs->observe(request);
  }
  const bool is_new_or_changed = !is_known || deps_.queue->find(id) != nullptr ||
                                 deps_.cache->constraints_of(id) != event.bound_pod.constraints ||
                                 deps_.cache->bound_at(id) < event.bound_pod.since;
  stop_waiting(id);
  GangTracker::Member member{GangTracker::State::kRunning, event.bound_pod.constraints,
                             ResourceTotals::of(request), event.bound_pod.node,
                             event.bound_pod.binding_record};
  deps_.eligibility->note_updated(id);
  deps_.cache->put(id, std::move(event.bound_pod));
  if (deps_.cache->is_terminating(id)) member.state = GangTracker::State::kTerminating;
  deps_.gangs->put(id, std::move(member));
  if (is_new_or_changed) on_bound(id);
}

void EventHandlers::on(const event::BindSucceeded& event) const {
  if (!deps_.queue->is_assumed(event.id)) return;
  deps_.claim_tracker->note_bind_succeeded(event.id);
  deps_.queue->erase(event.id);
  deps_.gangs->set_state(event.id, GangTracker::State::kRunning);
  on_bound(event.id);
}

void EventHandlers::on(const event::BindFailed& event) const {
  if (!deps_.queue->is_assumed(event.id)) return;
  const auto node = deps_.ledger->find_node(deps_.cache->node_of(event.id));
  const Booking* booking = node ? deps_.ledger->find_booking(*node, event.id) : nullptr;
  std::optional<Nomination> retry;
  if (booking != nullptr && deps_.cache->binding_record_of(event.id).start) {
    retry = {.kind = Nomination::Kind::kRetry, .plan = {{{*node, *booking}}}};
  }
  remove_bound_pod(event.id);
  deps_.claim_tracker->note_bind_failed(event.id);
  // The rules of the pod's queue may have changed while it was assumed.
  Pod pod = *deps_.queue->find(event.id);
  deps_.time_limits->fill_in_run_time(pod.constraints);
  deps_.isolation->apply_to(pod);
  if (retry && pod.request == deps_.queue->find(event.id)->request) {
    deps_.nominator->put(std::move(*retry));
  }
  deps_.gangs->put(
      event.id, {GangTracker::State::kWaiting, pod.constraints, ResourceTotals::of(pod.request)});
  const QueueId queue = deps_.quota->queue_of(*pod.constraints);
  deps_.queue->put(event.id, std::move(pod), queue);
  deps_.queue->back_off(event.id, *deps_.now);
  deps_.queue->move_to(event.id, queue);
}

void EventHandlers::on(const event::PodTerminating& event) const {
  if (!deps_.cache->contains(event.id) || deps_.queue->find(event.id) != nullptr) return;
  deps_.eligibility->forget(event.id);
  deps_.terminator->mark_terminating(event.id, true);
}

void EventHandlers::on(const event::PodLost& event) const {
  if (!deps_.cache->contains(event.id) || deps_.queue->find(event.id) != nullptr) return;
  deps_.gangs->note_lost(event.id, deps_.cache->as_pending(event.id));
}

void EventHandlers::on(const event::PodRemoved& event) const {
  stop_waiting(event.id);
  deps_.claim_tracker->forget(event.id);
  deps_.gangs->erase(event.id);
  deps_.preemptor->forget(event.id);
  deps_.reservations->erase(event.id);
  if (!deps_.cache->contains(event.id)) return;
  deps_.epochs->count_left(deps_.cache->request_of(event.id));
  remove_bound_pod(event.id);
}

void EventHandlers::on(const event::EvictionFailed& event) const {
  deps_.evictions->note_failed(event.id);
}

void EventHandlers::on(const event::ObjectChanged& event) {
  if (deps_.object_store->put(event.object)) on_object_changed(event.object);
}

void EventHandlers::on(const event::ObjectRemoved& event) {
  if (const auto* named = std::get_if<VolumeAttachment>(&event.object)) {
    const auto* attachment = deps_.object_store->find<VolumeAttachment>(named->name);
    if (const auto node =
            attachment != nullptr ? deps_.ledger->find_node(attachment->node) : std::nullopt) {
      deps_.cache->mark_freed(*node);
    }
  }
  if (deps_.object_store->erase(event.object)) on_object_changed(event.object);
}

void EventHandlers::on(event::MixRestored& event) const {
  deps_.epochs->restore(std::move(event.learned));
}
void EventHandlers::on(event::UseRestored& event) const {
  deps_.order->restore(std::move(event.use));
}

void EventHandlers::on(event::BudgetsRestored& event) const {
  deps_.budgets->restore(std::move(event.use));
}

void EventHandlers::on_object_changed(const ClusterObject& object) {
  if (const auto* load = std::get_if<NodeLoad>(&object)) {
    const auto node = deps_.ledger->find_node(load->name);
    if (node && deps_.options->load_rules) deps_.cache->mark_freed(*node);
    deps_.idle_pods->note_measurement(load->name);
    return;
  }
  if (const auto* hold = std::get_if<NodeHold>(&object)) {
    if (const auto node = deps_.ledger->find_node(hold->name)) deps_.cache->mark_freed(*node);
    return;
  }
  if (std::holds_alternative<NodeGroup>(object)) return;
  // The MaintenanceDrain follows the windows by itself.
  if (std::holds_alternative<MaintenanceWindow>(object)) return;
  if (std::holds_alternative<TopologySpec>(object) || std::holds_alternative<HyperNode>(object)) {
    topology_changed_ = true;
    return;
  }
  if (deps_.claim_tracker->note_changed(object)) return;
  deps_.requeuer->on_object_changed(object);
  if (const auto* budget = std::get_if<DisruptionBudget>(&object)) {
    deps_.victim_index->note_changed_budget(budget->name);
  }
  if (const auto* group = std::get_if<PodGroup>(&object)) deps_.gangs->note_changed(group->gang());
  if (std::holds_alternative<Queue>(object) || std::holds_alternative<Namespace>(object)) {
    deps_.quota->invalidate_queues();
    queues_changed_ = true;
  }
}

void EventHandlers::stop_waiting(PodId id) const {
  if (deps_.queue->find(id) == nullptr) return;
  deps_.nominator->clear_and_requeue(id);
  deps_.backfill->forget(id);
  deps_.preemptor->drop_search(id);
  deps_.queue->erase(id);
}

// Called once a pod or a reservation is known to be bound. Ends a single-use reservation that has
// been taken.
void EventHandlers::on_bound(PodId id) const {
  // An assumed pod could not be a victim.
  deps_.victim_index->note_changed_node(deps_.cache->node_of(id));
  deps_.notices->note_bound(id);
  deps_.time_limits->note_bound(id);
  deps_.maintenance->note_bound(id);
  const Shared<PodConstraints> constraints = deps_.cache->constraints_of(id);
  std::optional<PodId> reservation = deps_.reservations->taken_by(id);
  if (constraints->scheduling->reservation) {
    reservation = id;
    deps_.reservations->put(id, constraints, true);
    deps_.requeuer->note_open_reservation(id);
  }
  if (!reservation) return;
  const PodConstraints& reserved = *deps_.cache->constraints_of(*reservation);
  const auto has_taken_it = [&](PodId pod) {
    return !deps_.queue->is_assumed(pod) &&
           has_taken(*deps_.cache->constraints_of(pod), deps_.cache->binding_record_of(pod),
                     reserved);
  };
  if (reserved.scheduling->reservation->once &&
      std::ranges::any_of(deps_.cache->pods_on_same_node(*reservation), has_taken_it)) {
    end_reservation(*reservation, action::Release::Cause::kUsedUp);
  }
}

void EventHandlers::end_reservation(PodId id, action::Release::Cause cause) const {
  deps_.backfill->forget(id);
  deps_.preemptor->drop_search(id);
  if (deps_.cache->contains(id)) deps_.dated_reservations->note_freed(deps_.cache->node_of(id));
  deps_.terminator->end_reservation(id, cause);
}

void EventHandlers::remove_bound_pod(PodId id) const {
  if (const auto reservation = deps_.reservations->taken_by(id)) {
    deps_.requeuer->note_open_reservation(*reservation);
  }
  for (const PodId nominee : deps_.nominator->waiting_for(id)) deps_.queue->requeue(nominee);
  deps_.eligibility->forget(id);
  deps_.idle_pods->forget(id);
  deps_.time_limits->forget(id);
  deps_.notices->forget(id);
  deps_.dated_reservations->note_freed(deps_.cache->node_of(id));
  deps_.cache->erase(id);
}

}  // namespace kerf
