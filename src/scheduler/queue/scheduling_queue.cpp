#include "scheduler/queue/scheduling_queue.h"

#include <algorithm>
#include <array>

#include "base/backoff.h"
#include "base/containers.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {
namespace {

using Want = SchedulingQueue::QueueingHints::Want;

// How many pods of a bucket find_preemptors() examines. Pods further back have no better right to
// preempt, unless all of these may not preempt or can never fit.
constexpr int kPreemptorsLookedAt = 32;

}  // namespace

void SchedulingQueue::enter(PodId id, Entry& entry, State state) {
  const QueuedPod queued{id, &entry.pod};
  const QueueingHints& hints = entry.hints;
  entry.state = state;
  if (state == State::kActive) active_.insert(entry.queue, queued);
  if (state != State::kUnschedulable && state != State::kBackingOff) return;
  if (hints.due) by_due_time_.emplace(*hints.due, id);
  if (hints.want != Want::kNothing) {
    unschedulable_[entry.pod.request][{entry.queue, hints.want}].insert(queued);
  }
  if (hints.constraint) constrained_.insert(queued);
  if (hints.constraint && depends_on_other_nodes(*entry.pod.constraints)) {
    cross_node_.insert(queued);
  }
}

void SchedulingQueue::leave(PodId id, Entry& entry) {
  const QueuedPod queued{id, &entry.pod};
  const QueueingHints& hints = entry.hints;
  const State state = std::exchange(entry.state, State::kInFlight);
  entry.is_only_offered = false;
  if (state == State::kActive) {
    active_.erase(entry.queue, queued);
    if (requeued_by_offer_.contains(id)) attempted_.push_back(id);
  }
  if (state != State::kUnschedulable && state != State::kBackingOff) return;
  if (hints.due) by_due_time_.erase({*hints.due, id});
  if (hints.constraint) {
    constrained_.erase(queued);
    cross_node_.erase(queued);
  }
  if (hints.want == Want::kNothing) return;
  const auto same_request = unschedulable_.find(entry.pod.request);
  erase_from_group(same_request->second, BucketKey(entry.queue, hints.want), queued);
  if (same_request->second.empty()) unschedulable_.erase(same_request);
}

void SchedulingQueue::put(PodId id, Pod pod, QueueId queue) {
  const auto [slot, added] = entries_.try_emplace(id);
  Entry& entry = slot->second;
  if (!added && entry.pod == pod) return;
  // A failed bind itself changes the allocations of a pod's claims, which must not end its backoff.
  const bool stays = entry.state == State::kAssumed || (entry.state == State::kBackingOff &&
                                                        !pod.constraints->resource_claims.empty());
  const State state = stays ? entry.state : State::kActive;
  leave(id, entry);
  entry.pod = std::move(pod);
  entry.queue = queue;
  set_why(entry, std::nullopt);
  enter(id, entry, state);
}

void SchedulingQueue::erase(PodId id) {
  const auto slot = entries_.find(id);
  if (slot == entries_.end()) return;
  leave(id, slot->second);
  set_why(slot->second, std::nullopt);
  entries_.erase(slot);
}

void SchedulingQueue::set_why(Entry& entry, std::optional<Refusal> why) {
  if (entry.why) --counts_.waiting[static_cast<std::size_t>(kind_of(entry.why->reason))];
  entry.why = std::move(why);
  if (entry.why) ++counts_.waiting[static_cast<std::size_t>(kind_of(entry.why->reason))];
}

const Pod* SchedulingQueue::find(PodId id) const {
  const Entry* entry = find_or_null(entries_, id);
  return entry != nullptr ? &entry->pod : nullptr;
}

bool SchedulingQueue::is_in(PodId id, State state) const {
  const Entry* entry = find_or_null(entries_, id);
  return entry != nullptr && entry->state == state;
}

const PodSet* SchedulingQueue::find_bucket(const Request& request, const BucketKey& key) const {
  const Buckets* buckets = find_or_null(unschedulable_, request);
  return buckets != nullptr ? find_or_null(*buckets, key) : nullptr;
}

std::vector<SchedulingQueue::WaitingPod> SchedulingQueue::waiting_pods() const {
  std::vector<WaitingPod> all;
  for (const auto& [id, entry] : entries_) {
    if (entry.state == State::kAssumed) continue;
    all.push_back({{id, &entry.pod}, entry.queue, entry.why ? &*entry.why : nullptr});
  }
  return all;
}

std::optional<QueuedPod> SchedulingQueue::pop(const Offer& offer) {
  while (!active_.empty()) {
    const QueuedPod queued = active_.pop();
    Entry& entry = entries_.at(queued.id);
    entry.state = State::kInFlight;
    const auto offered = requeued_by_offer_.find(queued.id);
    const Request& request = queued.pod->request;
    if (std::exchange(entry.is_only_offered, false) &&
        !offer_covers(offer, offered->second, request, offer.fits(request))) {
      requeued_by_offer_.erase(offered);
      enter(queued.id, entry, State::kUnschedulable);
      continue;
    }
    if (offered != requeued_by_offer_.end()) attempted_.push_back(queued.id);
    ++counts_.attempts;
    return queued;
  }
  return std::nullopt;
}

void SchedulingQueue::assume(PodId id) {
  Entry& entry = entries_.at(id);
  leave(id, entry);
  enter(id, entry, State::kAssumed);
  set_why(entry, std::nullopt);
}

bool SchedulingQueue::mark_unschedulable(PodId id, const Refusal& why, const QueueingHints& hints) {
  Entry& entry = entries_.at(id);
  leave(id, entry);
  entry.hints = hints;
  enter(id, entry, State::kUnschedulable);
  if (entry.why == why) return false;
  set_why(entry, why);
  return true;
}

void SchedulingQueue::back_off(PodId id, Millis now) {
  Entry& entry = entries_.at(id);
  entry.hints = {.due = now + backoff_after(++entry.failures)};
  enter(id, entry, State::kBackingOff);
}

void SchedulingQueue::requeue(PodId id) {
  Entry& entry = entries_.at(id);
  entry.is_only_offered = false;
  if (entry.state != State::kUnschedulable) return;
  leave(id, entry);
  enter(id, entry, State::kActive);
}

void SchedulingQueue::requeue_with_gang(PodId id) {
  if (entries_.at(id).hints.with_gang) requeue(id);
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
  leave(id, entry);
  entry.queue = queue;
  enter(id, entry, state == State::kUnschedulable ? State::kActive : state);
}

bool SchedulingQueue::offer_covers(const Offer& offer, const BucketKey& key, const Request& request,
                                   bool fits) {
  return key.second == Want::kRoom ? fits : offer.quota_admits(key.first, request, fits);
}

std::optional<QueuedPod> SchedulingQueue::first_match(const Offer& offer, const BucketKey& key,
                                                      const PodSet& bucket,
                                                      PodSet::const_iterator from) {
  const auto first = std::find_if(from, bucket.end(), [&](const QueuedPod& one) {
    return key.second == Want::kQuota || offer.passes_filters(*one.pod);
  });
  return first != bucket.end() ? std::optional(*first) : std::nullopt;
}

void SchedulingQueue::requeue_by_offer(QueuedPod queued, const BucketKey& key) {
  requeue(queued.id);
  entries_.at(queued.id).is_only_offered = true;
  requeued_by_offer_[queued.id] = key;
}

void SchedulingQueue::offer(const Offer& offer) {
  std::vector<std::pair<QueuedPod, BucketKey>> firsts;
  // The hash order is harmless here, because the active queue sorts the pods.
  for (const auto& [request, buckets] : unschedulable_) {
    const bool fits = offer.fits(request);
    if (!fits && !offer.frees_quota) continue;
    for (const auto& [key, bucket] : buckets) {
      if (!offer_covers(offer, key, request, fits)) continue;
      if (const auto first = first_match(offer, key, bucket, bucket.begin())) {
        firsts.emplace_back(*first, key);
      }
    }
  }
  for (const auto& [first, key] : firsts) requeue_by_offer(first, key);
}

std::optional<QueuedPod> SchedulingQueue::offer_behind(const QueuedPod& after, const BucketKey& key,
                                                       const Offer& offer) {
  const Request& request = after.pod->request;
  const PodSet* bucket = find_bucket(request, key);
  if (bucket == nullptr || !offer_covers(offer, key, request, offer.fits(request))) {
    return std::nullopt;
  }
  const auto behind = first_match(offer, key, *bucket, bucket->upper_bound(after));
  if (behind) requeue_by_offer(*behind, key);
  return behind;
}

void SchedulingQueue::offer_to_next(const Offer& offer) {
  for (const PodId id : std::exchange(attempted_, {})) {
    const auto offered = requeued_by_offer_.extract(id);
    if (!offered.empty()) offer_behind({id, find(id)}, offered.mapped(), offer);
  }
}

void SchedulingQueue::end_offer(const Offer& offer) {
  for (const auto& [id, key] : std::exchange(requeued_by_offer_, {})) {
    entries_.at(id).is_only_offered = false;
    for (std::optional<QueuedPod> last = QueuedPod{id, find(id)}; last;) {
      last = offer_behind(*last, key, offer);
    }
  }
  for (const auto& [id, key] : std::exchange(requeued_by_offer_, {})) {
    entries_.at(id).is_only_offered = false;
  }
  attempted_.clear();
}

void SchedulingQueue::requeue_among(const PodSet& bucket, const PodTest& could_help) {
  for (auto position = bucket.begin(); position != bucket.end();) {
    const QueuedPod queued = *position++;
    if (could_help(*queued.pod)) requeue(queued.id);
  }
}

void SchedulingQueue::find_preemptors(const BucketKey& key, const PodSet& bucket,
                                      const WaitingPodTest& might_preempt,
                                      std::vector<PodId>& found) const {
  std::array<bool, 2> is_settled{};  // One flag for single pods, and one for gangs.
  int looked_at = 0;
  for (const QueuedPod& queued : bucket) {
    const Entry& entry = entries_.at(queued.id);
    if (!entry.why->nominated_node.empty()) continue;
    if (++looked_at > kPreemptorsLookedAt) return;
    bool& settled = is_settled[entry.hints.with_gang ? 1 : 0];
    if (settled || kind_of(entry.why->reason) == ReasonKind::kNeverFits) continue;
    // The first pod has the highest priority. If it finds no victims, the pods behind it find none.
    if (!might_preempt({queued, key.first, &*entry.why})) {
      if (queued.pod->constraints->scheduling->may_preempt) return;
      continue;
    }
    found.push_back(queued.id);
    settled = true;
  }
}

void SchedulingQueue::requeue_preemptors(const WaitingPodTest& might_preempt) {
  std::vector<PodId> found;
  for (const auto& [request, buckets] : unschedulable_) {
    for (const auto& [key, bucket] : buckets) find_preemptors(key, bucket, might_preempt, found);
  }
  for (const PodId id : found) requeue(id);
}

void SchedulingQueue::requeue_preemptors_like(const Pod& pod, QueueId queue,
                                              const WaitingPodTest& might_preempt) {
  std::vector<PodId> found;
  for (const Want want : {Want::kRoom, Want::kQuota}) {
    if (const PodSet* bucket = find_bucket(pod.request, {queue, want})) {
      find_preemptors({queue, want}, *bucket, might_preempt, found);
    }
  }
  for (const PodId id : found) requeue(id);
}

void SchedulingQueue::requeue_due(Millis now) {
  while (!by_due_time_.empty() && by_due_time_.begin()->first <= now) {
    const PodId id = by_due_time_.begin()->second;
    Entry& entry = entries_.at(id);
    leave(id, entry);
    enter(id, entry, State::kActive);
  }
}

std::optional<Millis> SchedulingQueue::next_due() const {
  if (by_due_time_.empty()) return std::nullopt;
  return by_due_time_.begin()->first;
}

}  // namespace kerf
