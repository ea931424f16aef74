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
//              wake_…()│ │  └─── requeue_due() ─── BACKING OFF
//                      │ ▼ next(), mark_unschedulable()
//                     PARKED
class SchedulingQueue {
 public:
  using PodTest = std::function<bool(const Pod&)>;

  // What may end a pod's wait. With nothing, only requeue() does, or a change to the pod.
  struct QueueingHints {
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
    bool frees_quota = false;
  };

  struct WaitingPod {
    QueuedPod queued;
    QueueId queue;
    const Refusal* why = nullptr;  // Null before its first turn.
  };

  explicit SchedulingQueue(const FairOrder& order) : active_(order) {}

  // Adds a pod or takes note of a change to it.
  void put(PodId id, Pod pod, QueueId queue);
  void erase(PodId id);
  // Null if it is not here.
  const Pod* find(PodId id) const;
  bool is_assumed(PodId id) const { return is_in(id, State::kAssumed); }
  bool is_backing_off(PodId id) const { return is_in(id, State::kBackingOff); }
  bool empty() const { return entries_.empty(); }
  bool has_unschedulable() const { return !unschedulable_.empty(); }
  bool has_active() const { return !active_.empty(); }
  const QueueCounts& counts() const { return counts_; }
  // All but the assumed, in no order.
  std::vector<WaitingPod> waiting_pods() const;

  // Takes out the first ready pod, which the caller must then assume() or mark_unschedulable(). It
  // passes over one that `offer` woke and can serve no more.
  std::optional<QueuedPod> pop(const Offer& offer);

  // These two also take the other members of a gang, from whatever state.
  void assume(PodId id);
  // Returns whether `why` is news.
  bool mark_unschedulable(PodId id, const Refusal& why, const QueueingHints& hints);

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
  void requeue(PodId id);
  void requeue_with_gang(PodId id);
  void requeue_first(PodId id);  // Ahead of all queues.
  void move_to(PodId id, QueueId queue);

  // Wakes pods that lack no room, but are kept out by a constraint. The first looks only at those
  // whose own constraints look beyond a node.
  void requeue_cross_node(const PodTest& could_help) { requeue_among(cross_node_, could_help); }
  void requeue_constrained(const PodTest& could_help) { requeue_among(constrained_, could_help); }

  // Of the first few pods for each request and queue, wakes one lone pod and one gang that
  // `might_preempt`.
  void requeue_preemptors(const std::function<bool(const WaitingPod&)>& might_preempt);
  // The same, but only among those that wait for what `pod` does.
  void requeue_preemptors_like(const Pod& pod, QueueId queue,
                               const std::function<bool(const WaitingPod&)>& might_preempt);

  void requeue_due(Millis now);
  std::optional<Millis> next_due() const;

 private:
  enum class State : std::uint8_t { kActive, kInFlight, kUnschedulable, kAssumed, kBackingOff };

  struct Entry {
    Pod pod;
    QueueId queue;
    State state = State::kInFlight;
    bool is_only_offered = false;  // Nothing but an offer has woken it.
    QueueingHints hints;           // From when it was last parked or backed off.
    std::optional<Refusal> why;
    int failures = 0;
  };

  using LaneKey = std::pair<QueueId, QueueingHints::Want>;
  using Lanes = absl::btree_map<LaneKey, PodSet>;

  bool is_in(PodId id, State state) const;
  void enter(PodId id, Entry& entry, State state);
  void leave(PodId id, Entry& entry);
  void set_why(Entry& entry, std::optional<Refusal> why);
  void requeue_among(const PodSet& lane, const PodTest& could_help);
  static bool is_open(const Offer& offer, const LaneKey& key, const Request& request, bool fits);
  static std::optional<QueuedPod> first_suited(const Offer& offer, const LaneKey& key,
                                               const PodSet& lane, PodSet::const_iterator from);
  void requeue_by_offer(QueuedPod queued, const LaneKey& key);
  // Wakes the first pod that the offer suits, of those in the lane of `after` and behind it.
  std::optional<QueuedPod> offer_behind(const QueuedPod& after, const LaneKey& key,
                                        const Offer& offer);
  void find_preemptors(const LaneKey& key, const PodSet& lane,
                       const std::function<bool(const WaitingPod&)>& might_preempt,
                       std::vector<PodId>& found) const;

  absl::node_hash_map<PodId, Entry> entries_;
  ActiveQueue active_;
  absl::node_hash_map<Request, Lanes> unschedulable_;  // Those that want room or quota.
  PodSet constrained_;                                 // Those that something else could help,
  PodSet cross_node_;                                  // and some of these.
  std::set<std::pair<Millis, PodId>> by_due_time_;
  std::map<PodId, LaneKey> passing_on_;  // Woken by the present offer, from these lanes.
  std::vector<PodId> done_passing_;      // Those of them that have had their turn.
  QueueCounts counts_;
};

}  // namespace kerf
