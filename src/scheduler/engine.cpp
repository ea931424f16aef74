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

  std::vector<Action> step(Millis time, std::vector<Event> events, std::size_t max_turns) {
    now = time;
    if (quota.is_current()) order.advance(now);
    apply_all(events);
    if (!events.empty()) catch_up_with_claims();
    if (!events.empty()) preemption_.note_change();
    if (std::exchange(residents.changes().quota_is_stale, false)) quota.forget_sums();
    for (const PodId id : std::exchange(residents.changes().lost_earmarks, {})) plan_again(id);
    waking_.for_pods_and_nodes();
    line.wake_due(now);
    has_news_ |= !events.empty();
    if (max_turns == 0) return {};
    has_news_ = false;
    give_turns(max_turns);
    return std::exchange(actions, {});
  }

  std::optional<Millis> next_step_at() {
    if (has_news_ || line.has_ready() || waking_.has_an_offer()) return now;
    std::optional<Millis> first = line.next_due();
    advance_to(first, gangs.next_deadline());
    advance_to(first, backfill_.election_at());
    if (line.has_parked()) advance_to(first, preemption_.review_at());
    if (const auto expiry = reservations.next_to_expire()) advance_to(first, expiry->first);
    return first ? std::optional(std::max(*first, now)) : first;
  }

  SharingReport report() {
    refresh_quota();
    waking_.for_gangs();
    return make_report(*this, backfill_);
  }

 private:
  void apply_all(std::vector<Event>& events) {
    for (Event& event : events) std::visit([this](auto& one) { apply(one); }, event);
  }

  // The node of this pod's earmark has changed. A nominee goes first, so that no other pod takes
  // the room that was cleared for it.
  void plan_again(PodId id) {
    const Earmarks::Handle lost = earmarks.of(id);
    unmark(id);
    if (lost && lost->kind == Earmark::Kind::kNomination) line.hurry(id);
  }

  void catch_up_with_claims() {
    const std::set<std::string> names = catalog.take_nodes_with_new_devices();
    for (const std::string& name : names) {
      if (const auto node = ledger.find_node(name)) put_node(residents.copy_of(*node));
      claimants.note_changed_on(name);
    }
    if (!names.empty()) waking_.for_fact(DeviceSlice());
    std::vector<Event> stale = claimants.take_stale_pods();
    apply_all(stale);
    claimants.hold_unused_claims();
  }

  void put_node(Node node) {
    if (!ledger.find_node(node.name)) claimants.note_changed_on("");
    catalog.devices().add_gpus_to(node);
    residents.put_node(std::move(node));
  }

  void give_turns(std::size_t max_turns) {
    for (auto first = reservations.next_to_expire(); first && first->first <= now;
         first = reservations.next_to_expire()) {
      backfill_.forget(first->second);
      end_reservation(first->second, action::Release::Cause::kExpired);
    }
    // Counting the quota looks at every node, which loading a cluster must not do for each.
    if (line.empty() && gangs.is_settled() && !gangs.next_deadline() && !quota.is_on()) {
      backfill_.elect_if_due();
      return waking_.drop_offer();
    }
    refresh_quota();
    catch_up();
    preemption_.review_if_due();
    const WaitingLine::Offer& offer = waking_.make_offer();
    for (; max_turns > 0; --max_turns) {
      const std::optional<Turn> turn = line.next(offer);
      if (!turn) break;
      turns_.take(turn->id);
      catch_up();
      line.pass_on(offer);
    }
    line.end_offer(offer);
    if (residents.anybody_declares_a_run_time()) backfill_.bring_up_to_date();
    roll_back_gangs();
    waking_.collect_relief();
  }

  void refresh_quota() {
    if (std::exchange(residents.changes().quota_is_stale, false)) quota.forget_sums();
    if (!quota.is_current()) quota.refresh(residents.strays());
    if (std::exchange(queues_changed_, false)) waking_.for_new_queues();
  }

  // With what the last turn or the events have changed.
  void catch_up() {
    waking_.for_gangs();
    waking_.for_pods_and_nodes();
    backfill_.elect_if_due();
  }

  void roll_back_gangs() {
    for (const PodId id : gangs.roll_back_overdue(now)) {
      preemption_.evict(id, action::Evict::Cause::kRollback,
                        residents.traits_of(id)->tenancy->gang);
    }
    waking_.for_gangs();
  }

  void apply(event::NodeChanged& event) { put_node(std::move(event.node)); }

  void apply(const event::NodeRemoved& event) {
    residents.remove_node(event.name);
    claimants.note_changed_on("");
  }

  void apply(event::PodPending& event) {
    const Pod* old = line.find(event.id);
    const Pod& pod = event.pod;
    // A pod never loses its node, so this news is older than its binding.
    if (old == nullptr && (residents.contains(event.id) || reservations.is_retired(event.id))) {
      return;
    }
    claimants.resolve(event.id, event.pod);
    // What a pod's claims ask for is known only once they exist.
    const bool is_first_seen = old == nullptr || (old->hold && !pod.traits->device_claims.empty());
    if (is_first_seen && !pod.hold) epochs.observe(pod.request);
    if (old != nullptr && (old->request != pod.request || old->traits != pod.traits || pod.hold)) {
      unmark(event.id);
      backfill_.forget(event.id);
    }
    if (!line.is_assumed(event.id)) gangs.put(event.id, {Gangs::State::kWaiting, pod.traits});
    if (pod.traits->tenancy->reservation) reservations.put(event.id, pod.traits, false);
    // An earlier engine had pods evicted for it, whose room nobody else is to get.
    const bool was_nominated = old == nullptr && !pod.nominated_node.empty();
    const QueueId queue = quota.tree().membership_of(*pod.traits).queue;
    line.put(event.id, std::move(event.pod), queue);
    if (was_nominated) line.hurry(event.id);
  }

  void apply(event::PodBound& event) {
    const PodId id = event.id;
    if (reservations.is_retired(id)) return;
    claimants.resolve(id, event.resident);
    const Request& request = event.resident.request;
    const bool is_known = residents.contains(id);
    // System pods on every node would drown the workload, so only running GPU pods count.
    if (!is_known && line.find(id) == nullptr && !request.gpu.is_none()) epochs.observe(request);
    const bool is_news =
        !is_known || line.find(id) != nullptr || residents.traits_of(id) != event.resident.traits;
    stop_waiting(id);
    Gangs::Fellow fellow{Gangs::State::kRunning, event.resident.traits, event.resident.node,
                         event.resident.admission};
    residents.put(id, std::move(event.resident));
    if (residents.is_leaving(id)) fellow.state = Gangs::State::kLeaving;
    gangs.put(id, std::move(fellow));
    if (is_news) confirm(id);
  }

  void apply(const event::BindSucceeded& event) {
    if (!line.is_assumed(event.id)) return;
    claimants.note_bind_succeeded(event.id);
    line.erase(event.id);
    gangs.set_state(event.id, Gangs::State::kRunning);
    confirm(event.id);
  }

  void apply(const event::BindFailed& event) {
    if (!line.is_assumed(event.id)) return;
    const auto node = ledger.find_node(residents.node_of(event.id));
    const Booking* booking = node ? ledger.find_booking(*node, event.id) : nullptr;
    std::optional<Earmark> retry;
    if (booking != nullptr && residents.admission_of(event.id).start) {
      retry = {.kind = Earmark::Kind::kRetry, .plan = {{{*node, *booking}}}};
    }
    leave(event.id);
    claimants.note_bind_failed(event.id);
    if (retry) earmarks.put(std::move(*retry));
    const Pod& pod = *line.find(event.id);
    gangs.put(event.id, {Gangs::State::kWaiting, pod.traits});
    line.back_off(event.id, now);
    line.move_to(event.id, quota.tree().membership_of(*pod.traits).queue);
  }

  void apply(const event::PodLeaving& event) {
    if (!residents.contains(event.id) || line.find(event.id) != nullptr) return;
    preemption_.forget(event.id);
    doom(event.id, true);
  }

  void apply(const event::PodRemoved& event) {
    stop_waiting(event.id);
    claimants.forget(event.id);
    gangs.erase(event.id);
    reservations.erase(event.id);
    if (!residents.contains(event.id)) return;
    epochs.count_left(residents.request_of(event.id));
    leave(event.id);
  }

  void apply(const event::EvictionFailed& event) { preemption_.note_failed(event.id); }

  void apply(const event::FactChanged& event) {
    if (catalog.put(event.fact)) note_changed(event.fact);
  }

  void apply(const event::FactRemoved& event) {
    if (catalog.erase(event.fact)) note_changed(event.fact);
  }

  void apply(event::MixRestored& event) { epochs.restore(std::move(event.lessons)); }
  void apply(event::UseRestored& event) { order.restore(std::move(event.use)); }

  void note_changed(const Fact& fact) {
    if (const auto* load = std::get_if<NodeLoad>(&fact)) {
      const auto node = ledger.find_node(load->name);
      if (node && options.load_rules) residents.changes().openings.insert(*node);
      return;
    }
    if (claimants.note_changed(fact)) return;
    waking_.for_fact(fact);
    if (const auto* group = std::get_if<PodGroup>(&fact)) gangs.note_changed(*group);
    if (std::holds_alternative<Queue>(fact) || std::holds_alternative<Namespace>(fact)) {
      quota.forget_queues();
      queues_changed_ = true;
    }
  }

  void stop_waiting(PodId id) {
    if (line.find(id) == nullptr) return;
    unmark(id);
    backfill_.forget(id);
    line.erase(id);
  }

  // A pod or a reservation is now known to have its node.
  void confirm(PodId id) {
    const Shared<Traits> traits = residents.traits_of(id);
    std::optional<PodId> reservation = reservation_of(id);
    if (traits->tenancy->reservation) {
      reservation = id;
      reservations.put(id, traits, true);
      waking_.for_owners_of(*traits);
    }
    if (!reservation) return;
    const Traits& reserved = *residents.traits_of(*reservation);
    const auto has_taken_it = [&](PodId pod) {
      return !line.is_assumed(pod) &&
             has_taken(*residents.traits_of(pod), residents.admission_of(pod), reserved);
    };
    if (reserved.tenancy->reservation->once &&
        std::ranges::any_of(residents.neighbours_of(*reservation), has_taken_it)) {
      end_reservation(*reservation, action::Release::Cause::kUsedUp);
    }
  }

  void leave(PodId id) {
    if (const auto reservation = reservation_of(id)) {
      waking_.for_owners_of(*residents.traits_of(*reservation));
    }
    for (const PodId nominee : earmarks.waiting_for(id)) line.wake(nominee);
    preemption_.forget(id);
    residents.erase(id);
  }

  Backfill backfill_{*this};
  Preemption preemption_{*this};
  Waking waking_{*this, backfill_};
  Turns turns_{*this, backfill_, preemption_};
  bool queues_changed_ = false;
  bool has_news_ = false;  // That no step with turns has seen.
};

Engine::Engine(EngineOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Engine::~Engine() = default;

std::vector<Action> Engine::step(Millis now, std::vector<Event> events, std::size_t max_turns) {
  return state_->step(now, std::move(events), max_turns);
}

std::optional<Millis> Engine::next_step_at() const { return state_->next_step_at(); }
const Ledger& Engine::ledger() const { return state_->ledger; }
const Catalog& Engine::catalog() const { return state_->catalog; }
std::optional<Lessons> Engine::lessons() const { return state_->epochs.lessons(); }

const Pod* Engine::find_waiting(PodId id) const { return state_->line.find(id); }

Books& Engine::books() { return *state_; }
const WaitingCounts& Engine::counts() const { return state_->line.counts(); }
SharingReport Engine::report() { return state_->report(); }
const RecentUse& Engine::recent_use() const { return state_->order.recent_use(); }

}  // namespace kerf
