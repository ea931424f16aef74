#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/node_hash_map.h>

#include "model/refusal.h"
#include "scheduler/queue/active_queue.h"
#include "scheduler/queue/queue_counts.h"

namespace kerf {

// The pods that are not yet known to be bound, and whose turn it is.
//
//                put()           next(), assume()
//                  └──► READY ────────────────────► ASSUMED
//                      ▲ │  ▲                          │ back_off()
//              wake_…()│ │  └─── wake_due() ─── BACKING OFF
//                      │ ▼ next(), park()
//                     PARKED
class WaitingLine {
 public:
  using PodTest = std::function<bool(const Pod&)>;

  // What may end a pod's wait. With nothing, only wake() does, or a change to the pod.
  struct Hopes {
    enum class Want : std::uint8_t { kNothing, kRoom, kQuota };

    Want want = Want::kNothing;
    bool constraint = false;  // That one is lifted.
    bool with_gang = false;   // Its gang's turn is its own.
    std::optional<Millis> due;
  };

  // Room or quota that has come free.
  struct Offer {
    std::function<bool(const Request&)> fits;
    PodTest suits;  // Asked only of those that want room, if their request fits.
    // Asked of those that want quota; only if their request `fits`, unless there is `relief`.
    std::function<bool(QueueId, const Request&, bool fits)> admits;
    bool relief = false;
  };

  struct Waiter {
    Turn turn;
    QueueId queue;
    const Refusal* why = nullptr;  // Null before its first turn.
  };

  explicit WaitingLine(const FairOrder& order) : ready_(order) {}

  // Adds a pod or takes note of a change to it.
  void put(PodId id, Pod pod, QueueId queue);
  void erase(PodId id);
  // Null if it is not here.
  const Pod* find(PodId id) const;
  bool is_assumed(PodId id) const { return is_in(id, State::kAssumed); }
  bool is_backing_off(PodId id) const { return is_in(id, State::kBackingOff); }
  bool empty() const { return entries_.empty(); }
  bool has_parked() const { return !parked_.empty(); }
  bool has_ready() const { return !ready_.empty(); }
  const WaitingCounts& counts() const { return counts_; }
  // All but the assumed, in no order.
  std::vector<Waiter> waiters() const;

  // Takes out the first ready pod, which the caller must then assume() or park(). It passes over
  // one that `offer` woke and can serve no more.
  std::optional<Turn> next(const Offer& offer);

  // These two also take the other members of a gang, from whatever state.
  void assume(PodId id);
  // Returns whether `why` is news.
  bool park(PodId id, const Refusal& why, const Hopes& hopes);

  // REQUIRES: is_assumed(id).
  void back_off(PodId id, Millis now);

  // Of a thousand pods that wait for the same thing, one freed GPU should wake one. So this wakes
  // only the first for each request and queue, and pass_on() wakes the next while the room lasts.
  void offer(const Offer& offer);
  // To be called after each turn, once its outcome is booked.
  void pass_on(const Offer& offer);
  // Wakes everybody whom pass_on() has yet to reach, since the room will not be offered again.
  void end_offer(const Offer& offer);

  // These do nothing to a pod that is assumed or backing off.
  void wake(PodId id);
  void wake_with_gang(PodId id);
  void hurry(PodId id);  // Ahead of all queues.
  void move_to(PodId id, QueueId queue);

  // Wakes pods that lack no room, but are kept out by a constraint. The first looks only at those
  // whose own constraints look beyond a node.
  void wake_watchful(const PodTest& could_help) { wake_among(watchful_, could_help); }
  void wake_constrained(const PodTest& could_help) { wake_among(constrained_, could_help); }

  // Of the first few pods for each request and queue, wakes one lone pod and one gang that
  // `might_preempt`.
  void wake_claimants(const std::function<bool(const Waiter&)>& might_preempt);
  // The same, but only among those that wait for what `pod` does.
  void wake_claimants_like(const Pod& pod, QueueId queue,
                           const std::function<bool(const Waiter&)>& might_preempt);

  void wake_due(Millis now);
  std::optional<Millis> next_due() const;

 private:
  enum class State : std::uint8_t { kReady, kInItsTurn, kParked, kAssumed, kBackingOff };

  struct Entry {
    Pod pod;
    QueueId queue;
    State state = State::kInItsTurn;
    bool is_only_offered = false;  // Nothing but an offer has woken it.
    Hopes hopes;                   // From when it was last parked or backed off.
    std::optional<Refusal> why;
    int failures = 0;
  };

  using LaneKey = std::pair<QueueId, Hopes::Want>;
  using Lanes = absl::btree_map<LaneKey, Lane>;

  bool is_in(PodId id, State state) const;
  void enter(PodId id, Entry& entry, State state);
  void leave(PodId id, Entry& entry);
  void set_why(Entry& entry, std::optional<Refusal> why);
  void wake_among(const Lane& lane, const PodTest& could_help);
  static bool is_open(const Offer& offer, const LaneKey& key, const Request& request, bool fits);
  static std::optional<Turn> first_suited(const Offer& offer, const LaneKey& key, const Lane& lane,
                                          Lane::const_iterator from);
  void wake_by_offer(Turn turn, const LaneKey& key);
  // Wakes the first pod that the offer suits, of those in the lane of `after` and behind it.
  std::optional<Turn> offer_behind(const Turn& after, const LaneKey& key, const Offer& offer);
  void find_claimants(const LaneKey& key, const Lane& lane,
                      const std::function<bool(const Waiter&)>& might_preempt,
                      std::vector<PodId>& found) const;

  absl::node_hash_map<PodId, Entry> entries_;
  ReadyPods ready_;
  absl::node_hash_map<Request, Lanes> parked_;  // Those that want room or quota.
  Lane constrained_;                            // Those that something else could help,
  Lane watchful_;                               // and some of these.
  std::set<std::pair<Millis, PodId>> by_due_time_;
  std::map<PodId, LaneKey> passing_on_;  // Woken by the present offer, from these lanes.
  std::vector<PodId> done_passing_;      // Those of them that have had their turn.
  WaitingCounts counts_;
};

}  // namespace kerf
