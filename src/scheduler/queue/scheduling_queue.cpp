#include "scheduler/queue/scheduling_queue.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/containers.h"

namespace kerf {

void SchedulingQueue::enter(PodId id, Entry& entry, State state) {
  entry.state = state;
  if (state == State::kActive) active_.insert(entry.queue, {id, &entry.pod});
  if (entry.due && (state == State::kUnschedulable || state == State::kBackingOff)) {
    by_due_time_.emplace(*entry.due, id);
  }
}

void SchedulingQueue::leave(PodId id, Entry& entry) {
  const State state = std::exchange(entry.state, State::kInFlight);
  if (state == State::kActive) active_.erase(entry.queue, {id, &entry.pod});
  if (entry.due && (state == State::kUnschedulable || state == State::kBackingOff)) {
    by_due_time_.erase({*entry.due, id});
  }
}

void SchedulingQueue::forget_attempts(PodId id, Entry& entry) {
  leave(id, entry);
  entry.activation = Activation::kDirect;
  unschedulable_.erase(id);
  deferred_.erase(id);
}

void SchedulingQueue::put(PodId id, Pod pod, QueueId queue) {
  const auto [slot, added] = entries_.try_emplace(id);
  Entry& entry = slot->second;
  if (!added && entry.pod == pod) return;
  // A failed bind itself changes the allocations of a pod's claims, which must not end its backoff.
  const bool stays = entry.state == State::kAssumed || (entry.state == State::kBackingOff &&
                                                        !pod.constraints->resource_claims.empty());
  const State state = stays ? entry.state : State::kActive;
  forget_attempts(id, entry);
  entry.pod = std::move(pod);
  entry.queue = queue;
  enter(id, entry, state);
  set_why(entry, std::nullopt);
}

void SchedulingQueue::erase(PodId id) {
  const auto slot = entries_.find(id);
  if (slot == entries_.end()) return;
  forget_attempts(id, slot->second);
  set_why(slot->second, std::nullopt);
  count_demand(slot->second, MilliGpu());
  entries_.erase(slot);
}

void SchedulingQueue::set_why(Entry& entry, std::optional<Refusal> why) {
  if (entry.why) --counts_.waiting[static_cast<std::size_t>(kind_of(entry.why->reason))];
  entry.why = std::move(why);
  if (entry.why) ++counts_.waiting[static_cast<std::size_t>(kind_of(entry.why->reason))];
  const bool wants_room = entry.state != State::kAssumed && !entry.pod.hold &&
                          (!entry.why || waits_for_capacity(entry.why->reason));
  count_demand(entry, wants_room ? entry.pod.request.total_gpu() : MilliGpu());
}

void SchedulingQueue::count_demand(Entry& entry, MilliGpu gpus) {
  const MilliGpu old_gpus = std::exchange(entry.demand, gpus);
  const GpuDemands::iterator old = entry.demand_position;
  if (gpus != MilliGpu()) {
    entry.demand_position =
        demands_.try_emplace({entry.queue, entry.pod.request.kind_of_gpu()}).first;
    entry.demand_position->second += gpus;
  }
  if (old_gpus == MilliGpu()) return;
  old->second -= old_gpus;
  if (old->second == MilliGpu()) demands_.erase(old);
}

const Pod* SchedulingQueue::find(PodId id) const {
  const Entry* entry = find_or_null(entries_, id);
  return entry != nullptr ? &entry->pod : nullptr;
}

bool SchedulingQueue::is_in(PodId id, State state) const {
  const Entry* entry = find_or_null(entries_, id);
  return entry != nullptr && entry->state == state;
}

std::vector<SchedulingQueue::WaitingPod> SchedulingQueue::waiting_pods() const {
  std::vector<WaitingPod> all;
  for (const auto& [id, entry] : entries_) {
    if (entry.state == State::kAssumed) continue;
    all.push_back({{id, &entry.pod}, entry.queue, entry.why ? &*entry.why : nullptr});
  }
  return all;
}

void SchedulingQueue::begin_step(bool is_bounded) {
  is_bounded_ = is_bounded;
  failed_retries_ = 0;
  while (!is_bounded && !deferred_.empty()) {
    const PodId id = deferred_.next();
    deferred_.erase(id);
    requeue(id);
  }
}

void SchedulingQueue::take_retries(const UnschedulablePods::Tests& tests) {
  using Cause = UnschedulablePods::Cause;
  if (!unschedulable_.has_retries()) return;
  for (const auto [id, cause] : unschedulable_.take_retries(tests, *work_)) {
    work_->add(5);
    const bool is_deferred =
        cause == Cause::kReview || (cause == Cause::kConstraint && deferred_.contains(id));
    if (is_bounded_ && is_deferred) {
      deferred_.insert(id, DeferredPods::Lane::kRetry, 0);
      unschedulable_.note_delay(id);
    } else {
      activate(id, UnschedulablePods::is_an_offer(cause) ? Activation::kOffer : Activation::kRetry);
    }
  }
}

std::optional<QueuedPod> SchedulingQueue::pop(const UnschedulablePods::Tests& tests) {
  for (take_retries(tests); !active_.empty(); take_retries(tests)) {
    work_->add(5);
    const QueuedPod queued = active_.pop();
    Entry& entry = entries_.at(queued.id);
    entry.state = State::kInFlight;
    if (entry.activation == Activation::kOffer && !unschedulable_.confirm_offer(queued.id, tests)) {
      enter(queued.id, entry, State::kUnschedulable);
    } else if (entry.activation != Activation::kDirect && is_bounded_ &&
               failed_retries_ >= kMaxFailedRetries) {
      enter(queued.id, entry, State::kUnschedulable);
      deferred_.insert(queued.id, DeferredPods::Lane::kRetry, 0);
      unschedulable_.note_delay(queued.id);
    } else {
      ++counts_.attempts;
      return queued;
    }
  }
  return std::nullopt;
}

std::optional<QueuedPod> SchedulingQueue::pop_deferred(const UnschedulablePods::Tests& tests) {
  take_retries(tests);
  if (deferred_.empty()) return std::nullopt;
  const PodId id = deferred_.next();
  Entry& entry = entries_.at(id);
  leave(id, entry);
  ++counts_.attempts;
  return QueuedPod{id, &entry.pod};
}

void SchedulingQueue::assume(PodId id) {
  Entry& entry = entries_.at(id);
  forget_attempts(id, entry);
  enter(id, entry, State::kAssumed);
  set_why(entry, std::nullopt);
}

void SchedulingQueue::record_failure(PodId id, Entry& entry, QueueingHints hints,
                                     bool is_complete) {
  work_->add(10);
  if (entry.state == State::kInFlight && entry.activation != Activation::kDirect) ++failed_retries_;
  leave(id, entry);
  entry.with_gang = hints.with_gang;
  entry.is_due_for_refresh = hints.refresh_at && (!hints.due || *hints.refresh_at < *hints.due);
  entry.due = entry.is_due_for_refresh ? hints.refresh_at : hints.due;
  enter(id, entry, State::kUnschedulable);
  unschedulable_.put({id, &entry.pod}, entry.queue, std::move(hints), is_complete);
}

bool SchedulingQueue::mark_unschedulable(PodId id, const Refusal& why, QueueingHints hints) {
  Entry& entry = entries_.at(id);
  record_failure(id, entry, std::move(hints), true);
  deferred_.erase(id);
  if (entry.why == why) return false;
  set_why(entry, why);
  return true;
}

void SchedulingQueue::mark_unfinished(PodId id, QueueingHints hints, bool needs_another) {
  Entry& entry = entries_.at(id);
  record_failure(id, entry, std::move(hints), false);
  if (!needs_another) return;
  deferred_.insert(id, entry.why ? DeferredPods::Lane::kRetry : DeferredPods::Lane::kFirstAttempt,
                   entry.pod.priority);
}

void SchedulingQueue::set_aside(PodId id) {
  Entry& entry = entries_.at(id);
  forget_attempts(id, entry);
  entry.with_gang = true;
  entry.due.reset();
  enter(id, entry, State::kUnschedulable);
  set_why(entry, std::nullopt);
}

void SchedulingQueue::back_off(PodId id, Millis now) {
  Entry& entry = entries_.at(id);
  entry.with_gang = entry.is_due_for_refresh = false;
  entry.due = now + backoff_after(++entry.failures);
  enter(id, entry, State::kBackingOff);
}

void SchedulingQueue::activate(PodId id, Activation activation) {
  Entry& entry = entries_.at(id);
  if (entry.state == State::kActive) entry.activation = std::max(entry.activation, activation);
  if (entry.state != State::kUnschedulable) return;
  leave(id, entry);
  entry.activation = activation;
  enter(id, entry, State::kActive);
}

void SchedulingQueue::requeue(PodId id) {
  if (!is_an_absent_member(id)) activate(id, Activation::kDirect);
}

void SchedulingQueue::requeue_with_gang(PodId id) {
  if (entries_.at(id).with_gang) requeue(id);
}

void SchedulingQueue::requeue_first(PodId id) {
  requeue(id);
  Entry& entry = entries_.at(id);
  if (entry.state != State::kActive) return;
  active_.erase(entry.queue, {id, &entry.pod});
  active_.insert_urgent({id, &entry.pod});
}

void SchedulingQueue::move_to(PodId id, QueueId queue) {
  Entry& entry = entries_.at(id);
  if (entry.queue == queue) return;
  const State state = entry.state;
  forget_attempts(id, entry);
  entry.queue = queue;
  count_demand(entry, entry.demand);
  enter(id, entry, state == State::kUnschedulable ? State::kActive : state);
}

void SchedulingQueue::requeue_due(Millis now) {
  while (!by_due_time_.empty() && by_due_time_.begin()->first <= now) {
    const PodId id = by_due_time_.begin()->second;
    Entry& entry = entries_.at(id);
    leave(id, entry);
    entry.due.reset();
    entry.activation = Activation::kDirect;
    enter(id, entry, entry.is_due_for_refresh ? State::kUnschedulable : State::kActive);
    if (entry.is_due_for_refresh) deferred_.insert(id, DeferredPods::Lane::kRefresh, 0);
  }
}

std::optional<Millis> SchedulingQueue::next_due() const {
  if (by_due_time_.empty()) return std::nullopt;
  return by_due_time_.begin()->first;
}

}  // namespace kerf
