#include "scheduler/engine.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <variant>

#include "scheduler/cycle/scheduling_cycle.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/requeue/requeuer.h"
#include "scheduler/status_reporter.h"

namespace kerf {

class Engine::State : public Books {
 public:
  explicit State(EngineOptions given) : Books(std::move(given)) {}

  std::vector<Action> step(Millis time, std::vector<Event> events, std::size_t max_attempts) {
    now = time;
    if (quota.is_current()) order.advance(now);
    apply_all(events);
    if (!events.empty()) catch_up_with_claims();
    if (!events.empty()) preemptor_.note_change();
    if (std::exchange(cache.changes().quota_is_stale, false)) quota.invalidate_sums();
    for (const PodId id : std::exchange(cache.changes().lost_nominations, {})) plan_again(id);
    requeuer_.for_pods_and_nodes();
    queue.requeue_due(now);
    has_news_ |= !events.empty();
    if (max_attempts == 0) return {};
    has_news_ = false;
    run_cycles(max_attempts);
    return std::exchange(actions, {});
  }

  std::optional<Millis> next_step_at() {
    if (has_news_ || queue.has_active() || requeuer_.has_an_offer()) return now;
    std::optional<Millis> first = queue.next_due();
    set_if_earlier(first, gangs.next_deadline());
    set_if_earlier(first, backfill_.election_at());
    if (queue.has_unschedulable()) set_if_earlier(first, preemptor_.review_at());
    if (const auto expiry = reservations.next_to_expire()) set_if_earlier(first, expiry->first);
    return first ? std::optional(std::max(*first, now)) : first;
  }

  StatusReport report() {
    refresh_quota();
    requeuer_.for_gangs();
    return make_status_report(*this, backfill_);
  }

 private:
  void apply_all(std::vector<Event>& events) {
    for (Event& event : events) std::visit([this](auto& one) { apply(one); }, event);
  }

  // The node of this pod's earmark has changed. A nominee goes first, so that no other pod takes
  // the room that was cleared for it.
  void plan_again(PodId id) {
    const Nominator::Handle lost = nominator.of(id);
    unmark(id);
    if (lost && lost->kind == Nomination::Kind::kPreemption) queue.requeue_first(id);
  }

  void catch_up_with_claims() {
    const std::set<std::string> names = object_store.take_nodes_with_new_devices();
    for (const std::string& name : names) {
      if (const auto node = ledger.find_node(name)) put_node(cache.copy_of(*node));
      claim_tracker.note_changed_on(name);
    }
    if (!names.empty()) requeuer_.for_fact(ResourceSlice());
    std::vector<Event> stale = claim_tracker.take_stale_pods();
    apply_all(stale);
    claim_tracker.hold_unused_claims();
  }

  void put_node(Node node) {
    if (!ledger.find_node(node.name)) claim_tracker.note_changed_on("");
    object_store.devices().add_gpus_to(node);
    cache.put_node(std::move(node));
  }

  void run_cycles(std::size_t max_attempts) {
    for (auto first = reservations.next_to_expire(); first && first->first <= now;
         first = reservations.next_to_expire()) {
      backfill_.forget(first->second);
      end_reservation(first->second, action::Release::Cause::kExpired);
    }
    // Counting the quota looks at every node, which loading a cluster must not do for each.
    if (queue.empty() && gangs.is_synced() && !gangs.next_deadline() && !quota.is_enabled()) {
      backfill_.elect_if_due();
      return requeuer_.drop_offer();
    }
    refresh_quota();
    catch_up();
    preemptor_.review_if_due();
    const SchedulingQueue::Offer& offer = requeuer_.make_offer();
    for (; max_attempts > 0; --max_attempts) {
      const std::optional<QueuedPod> queued = queue.pop(offer);
      if (!queued) break;
      cycle_.schedule_one(queued->id);
      catch_up();
      queue.pass_on(offer);
    }
    queue.end_offer(offer);
    if (cache.anybody_declares_a_run_time()) backfill_.bring_up_to_date();
    roll_back_gangs();
    requeuer_.collect_relief();
  }

  void refresh_quota() {
    if (std::exchange(cache.changes().quota_is_stale, false)) quota.invalidate_sums();
    if (!quota.is_current()) quota.refresh(cache.orphaned_pods());
    if (std::exchange(queues_changed_, false)) requeuer_.for_new_queues();
  }

  // With what the last turn or the events have changed.
  void catch_up() {
    requeuer_.for_gangs();
    requeuer_.for_pods_and_nodes();
    backfill_.elect_if_due();
  }

  void roll_back_gangs() {
    for (const PodId id : gangs.roll_back_overdue(now)) {
      preemptor_.evict(id, action::Evict::Cause::kRollback,
                       cache.constraints_of(id)->scheduling->gang);
    }
    requeuer_.for_gangs();
  }

  void apply(event::NodeChanged& event) { put_node(std::move(event.node)); }

  void apply(const event::NodeRemoved& event) {
    cache.remove_node(event.name);
    claim_tracker.note_changed_on("");
  }

  void apply(event::PodPending& event) {
    const Pod* old = queue.find(event.id);
    const Pod& pod = event.pod;
    // A pod never loses its node, so this news is older than its binding.
    if (old == nullptr && (cache.contains(event.id) || reservations.is_retired(event.id))) {
      return;
    }
    claim_tracker.resolve(event.id, event.pod);
    // What a pod's claims ask for is known only once they exist.
    const bool is_first_seen =
        old == nullptr || (old->hold && !pod.constraints->resource_claims.empty());
    if (is_first_seen && !pod.hold) epochs.observe(pod.request);
    if (old != nullptr &&
        (old->request != pod.request || old->constraints != pod.constraints || pod.hold)) {
      unmark(event.id);
      backfill_.forget(event.id);
    }
    if (!queue.is_assumed(event.id))
      gangs.put(event.id, {GangTracker::State::kWaiting, pod.constraints});
    if (pod.constraints->scheduling->reservation)
      reservations.put(event.id, pod.constraints, false);
    // An earlier engine had pods evicted for it, whose room nobody else is to get.
    const bool was_nominated = old == nullptr && !pod.nominated_node.empty();
    const QueueId queue_id = quota.tree().membership_of(*pod.constraints).queue;
    queue.put(event.id, std::move(event.pod), queue_id);
    if (was_nominated) queue.requeue_first(event.id);
  }

  void apply(event::PodBound& event) {
    const PodId id = event.id;
    if (reservations.is_retired(id)) return;
    claim_tracker.resolve(id, event.bound_pod);
    const Request& request = event.bound_pod.request;
    const bool is_known = cache.contains(id);
    // System pods on every node would drown the workload, so only running GPU pods count.
    if (!is_known && queue.find(id) == nullptr && !request.gpu.is_none()) epochs.observe(request);
    const bool is_news = !is_known || queue.find(id) != nullptr ||
                         cache.constraints_of(id) != event.bound_pod.constraints;
    stop_waiting(id);
    GangTracker::Member member{GangTracker::State::kRunning, event.bound_pod.constraints,
                               event.bound_pod.node, event.bound_pod.binding_record};
    cache.put(id, std::move(event.bound_pod));
    if (cache.is_terminating(id)) member.state = GangTracker::State::kTerminating;
    gangs.put(id, std::move(member));
    if (is_news) confirm(id);
  }

  void apply(const event::BindSucceeded& event) {
    if (!queue.is_assumed(event.id)) return;
    claim_tracker.note_bind_succeeded(event.id);
    queue.erase(event.id);
    gangs.set_state(event.id, GangTracker::State::kRunning);
    confirm(event.id);
  }

  void apply(const event::BindFailed& event) {
    if (!queue.is_assumed(event.id)) return;
    const auto node = ledger.find_node(cache.node_of(event.id));
    const Booking* booking = node ? ledger.find_booking(*node, event.id) : nullptr;
    std::optional<Nomination> retry;
    if (booking != nullptr && cache.binding_record_of(event.id).start) {
      retry = {.kind = Nomination::Kind::kRetry, .plan = {{{*node, *booking}}}};
    }
    leave(event.id);
    claim_tracker.note_bind_failed(event.id);
    if (retry) nominator.put(std::move(*retry));
    const Pod& pod = *queue.find(event.id);
    gangs.put(event.id, {GangTracker::State::kWaiting, pod.constraints});
    queue.back_off(event.id, now);
    queue.move_to(event.id, quota.tree().membership_of(*pod.constraints).queue);
  }

  void apply(const event::PodLeaving& event) {
    if (!cache.contains(event.id) || queue.find(event.id) != nullptr) return;
    preemptor_.forget(event.id);
    mark_terminating(event.id, true);
  }

  void apply(const event::PodRemoved& event) {
    stop_waiting(event.id);
    claim_tracker.forget(event.id);
    gangs.erase(event.id);
    reservations.erase(event.id);
    if (!cache.contains(event.id)) return;
    epochs.count_left(cache.request_of(event.id));
    leave(event.id);
  }

  void apply(const event::EvictionFailed& event) { preemptor_.note_failed(event.id); }

  void apply(const event::ObjectChanged& event) {
    if (object_store.put(event.object)) note_changed(event.object);
  }

  void apply(const event::ObjectRemoved& event) {
    if (object_store.erase(event.object)) note_changed(event.object);
  }

  void apply(event::MixRestored& event) { epochs.restore(std::move(event.learned)); }
  void apply(event::UseRestored& event) { order.restore(std::move(event.use)); }

  void note_changed(const ClusterObject& object) {
    if (const auto* load = std::get_if<NodeLoad>(&object)) {
      const auto node = ledger.find_node(load->name);
      if (node && options.load_rules) cache.changes().freed_nodes.insert(*node);
      return;
    }
    if (claim_tracker.note_changed(object)) return;
    requeuer_.for_fact(object);
    if (const auto* group = std::get_if<PodGroup>(&object)) gangs.note_changed(*group);
    if (std::holds_alternative<Queue>(object) || std::holds_alternative<Namespace>(object)) {
      quota.invalidate_queues();
      queues_changed_ = true;
    }
  }

  void stop_waiting(PodId id) {
    if (queue.find(id) == nullptr) return;
    unmark(id);
    backfill_.forget(id);
    queue.erase(id);
  }

  // A pod or a reservation is now known to have its node.
  void confirm(PodId id) {
    const Shared<PodConstraints> constraints = cache.constraints_of(id);
    std::optional<PodId> reservation = reservation_of(id);
    if (constraints->scheduling->reservation) {
      reservation = id;
      reservations.put(id, constraints, true);
      requeuer_.for_owners_of(*constraints);
    }
    if (!reservation) return;
    const PodConstraints& reserved = *cache.constraints_of(*reservation);
    const auto has_taken_it = [&](PodId pod) {
      return !queue.is_assumed(pod) &&
             has_taken(*cache.constraints_of(pod), cache.binding_record_of(pod), reserved);
    };
    if (reserved.scheduling->reservation->once &&
        std::ranges::any_of(cache.pods_on_same_node(*reservation), has_taken_it)) {
      end_reservation(*reservation, action::Release::Cause::kUsedUp);
    }
  }

  void leave(PodId id) {
    if (const auto reservation = reservation_of(id)) {
      requeuer_.for_owners_of(*cache.constraints_of(*reservation));
    }
    for (const PodId nominee : nominator.waiting_for(id)) queue.requeue(nominee);
    preemptor_.forget(id);
    cache.erase(id);
  }

  Backfill backfill_{*this};
  Preemptor preemptor_{*this};
  Requeuer requeuer_{*this, backfill_};
  SchedulingCycle cycle_{*this, backfill_, preemptor_};
  bool queues_changed_ = false;
  bool has_news_ = false;  // That no step with turns has seen.
};

Engine::Engine(EngineOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Engine::~Engine() = default;

std::vector<Action> Engine::step(Millis now, std::vector<Event> events, std::size_t max_attempts) {
  return state_->step(now, std::move(events), max_attempts);
}

std::optional<Millis> Engine::next_step_at() const { return state_->next_step_at(); }
const Ledger& Engine::ledger() const { return state_->ledger; }
const ObjectStore& Engine::object_store() const { return state_->object_store; }
std::optional<LearnedWorkload> Engine::learned() const { return state_->epochs.learned(); }

const Pod* Engine::find_waiting(PodId id) const { return state_->queue.find(id); }

Books& Engine::books() { return *state_; }
const QueueCounts& Engine::counts() const { return state_->queue.counts(); }
StatusReport Engine::report() { return state_->report(); }
const RecentUse& Engine::recent_use() const { return state_->order.recent_use(); }

}  // namespace kerf
