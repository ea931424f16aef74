#include "scheduler/queue/scheduling_queue.h"

#include <algorithm>
#include <array>

#include "base/backoff.h"
#include "scheduler/queue/event_relevance.h"

namespace kerf {
namespace {

using Want = WaitingLine::Hopes::Want;

// Those further back have no better claim, unless all of these may not preempt or can never fit.
constexpr int kClaimantsLookedAt = 32;

}  // namespace

void WaitingLine::enter(PodId id, Entry& entry, State state) {
  const Turn turn{id, &entry.pod};
  const Hopes& hopes = entry.hopes;
  entry.state = state;
  if (state == State::kReady) ready_.insert(entry.queue, turn);
  if (state != State::kParked && state != State::kBackingOff) return;
  if (hopes.due) by_due_time_.emplace(*hopes.due, id);
  if (hopes.want != Want::kNothing) {
    parked_[entry.pod.request][{entry.queue, hopes.want}].insert(turn);
  }
  if (hopes.constraint) constrained_.insert(turn);
  if (hopes.constraint && looks_beyond_a_node(*entry.pod.traits)) watchful_.insert(turn);
}

void WaitingLine::leave(PodId id, Entry& entry) {
  const Turn turn{id, &entry.pod};
  const Hopes& hopes = entry.hopes;
  const State state = std::exchange(entry.state, State::kInItsTurn);
  entry.is_only_offered = false;
  if (state == State::kReady) {
    ready_.erase(entry.queue, turn);
    if (passing_on_.contains(id)) done_passing_.push_back(id);
  }
  if (state != State::kParked && state != State::kBackingOff) return;
  if (hopes.due) by_due_time_.erase({*hopes.due, id});
  if (hopes.constraint) {
    constrained_.erase(turn);
    watchful_.erase(turn);
  }
  if (hopes.want == Want::kNothing) return;
  const auto alike = parked_.find(entry.pod.request);
  const auto lane = alike->second.find({entry.queue, hopes.want});
  lane->second.erase(turn);
  if (lane->second.empty()) alike->second.erase(lane);
  if (alike->second.empty()) parked_.erase(alike);
}

void WaitingLine::put(PodId id, Pod pod, QueueId queue) {
  const auto [slot, added] = entries_.try_emplace(id);
  Entry& entry = slot->second;
  if (!added && entry.pod == pod) return;
  // A failed bind itself changes what a pod's claims have, which must not end its pause.
  const bool stays = entry.state == State::kAssumed ||
                     (entry.state == State::kBackingOff && !pod.traits->device_claims.empty());
  const State state = stays ? entry.state : State::kReady;
  leave(id, entry);
  entry.pod = std::move(pod);
  entry.queue = queue;
  set_why(entry, std::nullopt);
  enter(id, entry, state);
}

void WaitingLine::erase(PodId id) {
  const auto slot = entries_.find(id);
  if (slot == entries_.end()) return;
  leave(id, slot->second);
  set_why(slot->second, std::nullopt);
  entries_.erase(slot);
}

void WaitingLine::set_why(Entry& entry, std::optional<Refusal> why) {
  if (entry.why) --counts_.waiting[static_cast<std::size_t>(kind_of(entry.why->reason))];
  entry.why = std::move(why);
  if (entry.why) ++counts_.waiting[static_cast<std::size_t>(kind_of(entry.why->reason))];
}

const Pod* WaitingLine::find(PodId id) const {
  const auto slot = entries_.find(id);
  return slot != entries_.end() ? &slot->second.pod : nullptr;
}

bool WaitingLine::is_in(PodId id, State state) const {
  const auto slot = entries_.find(id);
  return slot != entries_.end() && slot->second.state == state;
}

std::vector<WaitingLine::Waiter> WaitingLine::waiters() const {
  std::vector<Waiter> all;
  for (const auto& [id, entry] : entries_) {
    if (entry.state == State::kAssumed) continue;
    all.push_back({{id, &entry.pod}, entry.queue, entry.why ? &*entry.why : nullptr});
  }
  return all;
}

std::optional<Turn> WaitingLine::next(const Offer& offer) {
  while (!ready_.empty()) {
    const Turn turn = ready_.next();
    Entry& entry = entries_.at(turn.id);
    entry.state = State::kInItsTurn;
    const auto offered = passing_on_.find(turn.id);
    const Request& request = turn.pod->request;
    if (std::exchange(entry.is_only_offered, false) &&
        !is_open(offer, offered->second, request, offer.fits(request))) {
      passing_on_.erase(offered);
      enter(turn.id, entry, State::kParked);
      continue;
    }
    if (offered != passing_on_.end()) done_passing_.push_back(turn.id);
    ++counts_.turns;
    return turn;
  }
  return std::nullopt;
}

void WaitingLine::assume(PodId id) {
  Entry& entry = entries_.at(id);
  leave(id, entry);
  enter(id, entry, State::kAssumed);
  set_why(entry, std::nullopt);
}

bool WaitingLine::park(PodId id, const Refusal& why, const Hopes& hopes) {
  Entry& entry = entries_.at(id);
  leave(id, entry);
  entry.hopes = hopes;
  enter(id, entry, State::kParked);
  if (entry.why == why) return false;
  set_why(entry, why);
  return true;
}

void WaitingLine::back_off(PodId id, Millis now) {
  Entry& entry = entries_.at(id);
  entry.hopes = {.due = now + backoff_after(++entry.failures)};
  enter(id, entry, State::kBackingOff);
}

void WaitingLine::wake(PodId id) {
  Entry& entry = entries_.at(id);
  entry.is_only_offered = false;
  if (entry.state != State::kParked) return;
  leave(id, entry);
  enter(id, entry, State::kReady);
}

void WaitingLine::wake_with_gang(PodId id) {
  if (entries_.at(id).hopes.with_gang) wake(id);
}

void WaitingLine::hurry(PodId id) {
  wake(id);
  Entry& entry = entries_.at(id);
  if (entry.state != State::kReady) return;
  ready_.erase(entry.queue, {id, &entry.pod});
  ready_.insert_urgent({id, &entry.pod});
}

void WaitingLine::move_to(PodId id, QueueId queue) {
  Entry& entry = entries_.at(id);
  if (entry.queue == queue) return;
  const State state = entry.state;
  leave(id, entry);
  entry.queue = queue;
  enter(id, entry, state == State::kParked ? State::kReady : state);
}

bool WaitingLine::is_open(const Offer& offer, const LaneKey& key, const Request& request,
                          bool fits) {
  return key.second == Want::kRoom ? fits : offer.admits(key.first, request, fits);
}

std::optional<Turn> WaitingLine::first_suited(const Offer& offer, const LaneKey& key,
                                              const Lane& lane, Lane::const_iterator from) {
  const auto first = std::find_if(from, lane.end(), [&](const Turn& one) {
    return key.second == Want::kQuota || offer.suits(*one.pod);
  });
  return first != lane.end() ? std::optional(*first) : std::nullopt;
}

void WaitingLine::wake_by_offer(Turn turn, const LaneKey& key) {
  wake(turn.id);
  entries_.at(turn.id).is_only_offered = true;
  passing_on_[turn.id] = key;
}

void WaitingLine::offer(const Offer& offer) {
  std::vector<std::pair<Turn, LaneKey>> firsts;
  // In hash order, but they go into sorted lanes.
  for (const auto& [request, lanes] : parked_) {
    const bool fits = offer.fits(request);
    if (!fits && !offer.relief) continue;
    for (const auto& [key, lane] : lanes) {
      if (!is_open(offer, key, request, fits)) continue;
      if (const auto first = first_suited(offer, key, lane, lane.begin())) {
        firsts.emplace_back(*first, key);
      }
    }
  }
  for (const auto& [first, key] : firsts) wake_by_offer(first, key);
}

std::optional<Turn> WaitingLine::offer_behind(const Turn& after, const LaneKey& key,
                                              const Offer& offer) {
  const Request& request = after.pod->request;
  const auto alike = parked_.find(request);
  if (alike == parked_.end()) return std::nullopt;
  const auto lane = alike->second.find(key);
  if (lane == alike->second.end() || !is_open(offer, key, request, offer.fits(request))) {
    return std::nullopt;
  }
  const auto behind = first_suited(offer, key, lane->second, lane->second.upper_bound(after));
  if (behind) wake_by_offer(*behind, key);
  return behind;
}

void WaitingLine::pass_on(const Offer& offer) {
  for (const PodId id : std::exchange(done_passing_, {})) {
    const auto offered = passing_on_.extract(id);
    if (!offered.empty()) offer_behind({id, find(id)}, offered.mapped(), offer);
  }
}

void WaitingLine::end_offer(const Offer& offer) {
  for (const auto& [id, key] : std::exchange(passing_on_, {})) {
    entries_.at(id).is_only_offered = false;
    for (std::optional<Turn> last = Turn{id, find(id)}; last;) {
      last = offer_behind(*last, key, offer);
    }
  }
  for (const auto& [id, key] : std::exchange(passing_on_, {})) {
    entries_.at(id).is_only_offered = false;
  }
  done_passing_.clear();
}

void WaitingLine::wake_among(const Lane& lane, const PodTest& could_help) {
  for (auto position = lane.begin(); position != lane.end();) {
    const Turn turn = *position++;
    if (could_help(*turn.pod)) wake(turn.id);
  }
}

void WaitingLine::find_claimants(const LaneKey& key, const Lane& lane,
                                 const std::function<bool(const Waiter&)>& might_preempt,
                                 std::vector<PodId>& found) const {
  std::array<bool, 2> is_settled{};  // For lone pods, and for gangs.
  int looked_at = 0;
  for (const Turn& turn : lane) {
    const Entry& entry = entries_.at(turn.id);
    if (!entry.why->nominated_node.empty()) continue;
    if (++looked_at > kClaimantsLookedAt) return;
    bool& settled = is_settled[entry.hopes.with_gang ? 1 : 0];
    if (settled || kind_of(entry.why->reason) == ReasonKind::kNeverFits) continue;
    // The first has the best claim, so if it has none, nobody has.
    if (!might_preempt({turn, key.first, &*entry.why})) {
      if (turn.pod->traits->tenancy->may_preempt) return;
      continue;
    }
    found.push_back(turn.id);
    settled = true;
  }
}

void WaitingLine::wake_claimants(const std::function<bool(const Waiter&)>& might_preempt) {
  std::vector<PodId> found;
  for (const auto& [request, lanes] : parked_) {
    for (const auto& [key, lane] : lanes) find_claimants(key, lane, might_preempt, found);
  }
  for (const PodId id : found) wake(id);
}

void WaitingLine::wake_claimants_like(const Pod& pod, QueueId queue,
                                      const std::function<bool(const Waiter&)>& might_preempt) {
  const auto alike = parked_.find(pod.request);
  if (alike == parked_.end()) return;
  std::vector<PodId> found;
  for (const Want want : {Want::kRoom, Want::kQuota}) {
    const auto lane = alike->second.find({queue, want});
    if (lane != alike->second.end()) {
      find_claimants(lane->first, lane->second, might_preempt, found);
    }
  }
  for (const PodId id : found) wake(id);
}

void WaitingLine::wake_due(Millis now) {
  while (!by_due_time_.empty() && by_due_time_.begin()->first <= now) {
    const PodId id = by_due_time_.begin()->second;
    Entry& entry = entries_.at(id);
    leave(id, entry);
    enter(id, entry, State::kReady);
  }
}

std::optional<Millis> WaitingLine::next_due() const {
  if (by_due_time_.empty()) return std::nullopt;
  return by_due_time_.begin()->first;
}

}  // namespace kerf
