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

// Holds the pods that are not yet known to be bound, and decides which one is attempted next. As in
// kube-scheduler, a pod is active, backing off or unschedulable. An assumed pod also stays here
// until its bind is confirmed. The Requeuer decides when to call the requeue functions.
//
//     put()              pop(), assume()
//       └──────► ACTIVE ─────────────────────► ASSUMED
//                ▲ │  ▲                           │ back_off()
//     requeue…() │ │  └─── requeue_due() ─── BACKING OFF
//        offer() │ ▼ pop(), mark_unschedulable()
//             UNSCHEDULABLE
class SchedulingQueue {
 public:
  using PodTest = std::function<bool(const Pod&)>;

  // Which changes requeue an unschedulable pod. With no hint set, only a requeue by its id or an
  // update of the pod does.
  struct QueueingHints {
    enum class Want : std::uint8_t { kNothing, kRoom, kQuota };

    // What an Offer must free in order to requeue the pod.
    Want want = Want::kNothing;
    bool constraint = false;  // Requeue when a constraint that blocked the pod may be satisfied.
    bool with_gang = false;   // The pod was attempted as part of its gang.
    // Requeue at this time in any case.
    std::optional<Millis> due;
  };

  // Describes the room and quota that have been freed, as tests on the unschedulable pods.
  struct Offer {
    // Whether a request fits on one of the freed nodes.
    std::function<bool(const Request&)> fits;
    // Whether the pod may use a freed node. Called only for pods that want room and whose request
    // `fits`.
    PodTest passes_filters;
    // Whether the queue now has quota for a request. Called for pods that want quota, and unless
    // `frees_quota` is set, only if their request `fits`.
    std::function<bool(QueueId, const Request&, bool fits)> quota_admits;
    bool frees_quota = false;
  };

  struct WaitingPod {
    QueuedPod queued;
    QueueId queue;
    const Refusal* why = nullptr;  // Why the last attempt failed. Null before the first.
  };

  using WaitingPodTest = std::function<bool(const WaitingPod&)>;

  explicit SchedulingQueue(const FairOrder& order) : active_(order) {}

  // Adds or updates a pod. An update makes an unschedulable pod active.
  void put(PodId id, Pod pod, QueueId queue);
  void erase(PodId id);
  // Returns null if the pod is not in the queue.
  const Pod* find(PodId id) const;
  bool is_assumed(PodId id) const { return is_in(id, State::kAssumed); }
  bool is_backing_off(PodId id) const { return is_in(id, State::kBackingOff); }
  bool empty() const { return entries_.empty(); }
  // Whether an unschedulable pod waits for room or quota.
  bool has_unschedulable() const { return !unschedulable_.empty(); }
  bool has_active() const { return !active_.empty(); }
  const QueueCounts& counts() const { return counts_; }
  // All pods that are not assumed, in no particular order.
  std::vector<WaitingPod> waiting_pods() const;

  // Takes the first active pod, which the caller must then assume() or mark_unschedulable(). A pod
  // that was requeued only by `offer` is skipped if the offered room has been used up since.
  std::optional<QueuedPod> pop(const Offer& offer);

  // assume() and mark_unschedulable() accept a pod in any state, since the other members of a gang
  // are attempted together with the one that was popped.
  void assume(PodId id);
  // Returns whether `why` differs from the pod's previous refusal.
  bool mark_unschedulable(PodId id, const Refusal& why, const QueueingHints& hints);

  // Delays the pod after a failed bind, for longer after each failure. REQUIRES: is_assumed(id).
  void back_off(PodId id, Millis now);

  // Requeues pods that the offer may help. If a thousand pods wait for the same thing, one freed
  // GPU should requeue one of them. So this requeues only the first pod for each request and queue,
  // and offer_to_next() continues with the next while the room lasts.
  void offer(const Offer& offer);
  // Passes the offer on to the pod behind each one that has been attempted. Call this after each
  // scheduling cycle, once its outcome is booked.
  void offer_to_next(const Offer& offer);
  // Requeues every pod that offer_to_next() has yet to reach, since the room is not offered again.
  void end_offer(const Offer& offer);

  // Makes an unschedulable pod active. The requeue functions leave an assumed or backing-off pod as
  // it is.
  void requeue(PodId id);
  // Requeues the pod only if its last attempt was made as part of its gang.
  void requeue_with_gang(PodId id);
  void requeue_first(PodId id);  // Requeues the pod ahead of the pods of all queues.
  // Moves the pod to another queue. If the queue differs, an unschedulable pod is requeued.
  void move_to(PodId id, QueueId queue);

  // Both requeue the pods with the `constraint` hint for which `could_help` is true.
  // requeue_cross_node() looks only at pods for which depends_on_other_nodes() holds.
  void requeue_cross_node(const PodTest& could_help) { requeue_among(cross_node_, could_help); }
  void requeue_constrained(const PodTest& could_help) { requeue_among(constrained_, could_help); }

  // Among the first few unschedulable pods for each request and queue, requeues one single pod and
  // one gang for which `might_preempt` is true.
  void requeue_preemptors(const WaitingPodTest& might_preempt);
  // Like requeue_preemptors(), but only among the pods of `queue` with the same request as `pod`.
  void requeue_preemptors_like(const Pod& pod, QueueId queue, const WaitingPodTest& might_preempt);

  // Requeues the pods whose backoff has ended or whose `due` hint has come.
  void requeue_due(Millis now);
  std::optional<Millis> next_due() const;

 private:
  enum class State : std::uint8_t { kActive, kInFlight, kUnschedulable, kAssumed, kBackingOff };

  struct Entry {
    Pod pod;
    QueueId queue;
    State state = State::kInFlight;
    bool is_only_offered = false;  // The pod was requeued by an offer and by nothing else.
    QueueingHints hints;           // Set when the pod last became unschedulable or backed off.
    std::optional<Refusal> why;
    int failures = 0;
  };

  // A bucket holds the unschedulable pods with the same request, queue and Want, in QueueOrder.
  using BucketKey = std::pair<QueueId, QueueingHints::Want>;
  using Buckets = absl::btree_map<BucketKey, PodSet>;

  bool is_in(PodId id, State state) const;
  const PodSet* find_bucket(const Request& request, const BucketKey& key) const;
  void enter(PodId id, Entry& entry, State state);
  void leave(PodId id, Entry& entry);
  void set_why(Entry& entry, std::optional<Refusal> why);
  void requeue_among(const PodSet& bucket, const PodTest& could_help);
  static bool offer_covers(const Offer& offer, const BucketKey& key, const Request& request,
                           bool fits);
  static std::optional<QueuedPod> first_match(const Offer& offer, const BucketKey& key,
                                              const PodSet& bucket, PodSet::const_iterator from);
  void requeue_by_offer(QueuedPod queued, const BucketKey& key);
  // Requeues the first pod behind `after` in its bucket that the offer may help.
  std::optional<QueuedPod> offer_behind(const QueuedPod& after, const BucketKey& key,
                                        const Offer& offer);
  void find_preemptors(const BucketKey& key, const PodSet& bucket,
                       const WaitingPodTest& might_preempt, std::vector<PodId>& found) const;

  absl::node_hash_map<PodId, Entry> entries_;
  ActiveQueue active_;
  // The unschedulable pods that want room or quota.
  absl::node_hash_map<Request, Buckets> unschedulable_;
  PodSet constrained_;  // The unschedulable pods with the `constraint` hint.
  PodSet cross_node_;   // The subset of `constrained_` for which depends_on_other_nodes() holds.
  std::set<std::pair<Millis, PodId>> by_due_time_;
  // The pods that the current offer has requeued, each with the bucket that it came from.
  std::map<PodId, BucketKey> requeued_by_offer_;
  // The pods of `requeued_by_offer_` that have since been attempted.
  std::vector<PodId> attempted_;
  QueueCounts counts_;
};

}  // namespace kerf
