#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "model/refusal.h"
#include "scheduler/queue/active_queue.h"
#include "scheduler/queue/deferred_pods.h"
#include "scheduler/queue/queue_counts.h"
#include "scheduler/queue/unschedulable_pods.h"
#include "scheduler/quota/queue_tree.h"

namespace kerf {

// Holds the pods that are not yet known to be bound, and decides which one is attempted next. As in
// kube-scheduler, a pod is active, backing off or unschedulable. An assumed pod also stays here
// until its bind is confirmed. The Requeuer decides when to call the requeue functions.
//
//     put()              pop(), assume()
//       └──────► ACTIVE ─────────────────────► ASSUMED
//                ▲ │  ▲                           │ back_off()
//     requeue…() │ │  └─── requeue_due() ─── BACKING OFF
//      or a sweep│ ▼ pop(), mark_unschedulable()
//             UNSCHEDULABLE
//
// An unschedulable pod may also be among the DeferredPods, from which pop_deferred() takes it.
class SchedulingQueue {
 public:
  struct WaitingPod {
    QueuedPod queued;
    QueueId queue;
    const Refusal* why = nullptr;  // Why the last complete attempt failed. Null before the first.
  };

  SchedulingQueue(const FairOrder& order, WorkCounter& work) : work_(&work), active_(order) {}

  // Adds or updates a pod. An update makes an unschedulable pod active.
  void put(PodId id, Pod pod, QueueId queue);
  void erase(PodId id);

  // Returns null if the pod is not in the queue.
  const Pod* find(PodId id) const;
  bool is_assumed(PodId id) const { return is_in(id, State::kAssumed); }
  bool is_backing_off(PodId id) const { return is_in(id, State::kBackingOff); }
  bool empty() const { return entries_.empty(); }
  // Whether pop() or pop_deferred() may have a pod.
  bool has_pods_to_attempt() const {
    return !active_.empty() || !deferred_.empty() || (!empty() && unschedulable_.has_retries());
  }
  const QueueCounts& counts() const { return counts_; }
  // All pods that are not assumed, in no particular order.
  std::vector<WaitingPod> waiting_pods() const;
  // The GPUs of the pods that wait for room, for quota or for a first attempt.
  const GpuDemands& demands() const { return demands_; }

  // Sweeps are started through this, and the two pop functions advance them.
  UnschedulablePods& unschedulable() { return unschedulable_; }
  const UnschedulablePods& unschedulable() const { return unschedulable_; }

  // In a bounded step, pods that are likely to fail are deferred. In any other, all pods are
  // attempted in their order.
  void begin_step(bool is_bounded);

  // Both take a pod, which the caller must then assume() or mark as unschedulable.
  std::optional<QueuedPod> pop(const UnschedulablePods::Tests& tests);
  std::optional<QueuedPod> pop_deferred(const UnschedulablePods::Tests& tests);

  // The next four functions accept a pod in any state, since the other members of a gang are
  // attempted together with the one that was popped.
  void assume(PodId id);
  // Returns whether `why` differs from the pod's previous refusal.
  bool mark_unschedulable(PodId id, const Refusal& why, QueueingHints hints);
  // Records an attempt that found no room, but stopped before it knew why or whether to preempt. If
  // `needs_another`, the pod is deferred for a complete attempt.
  void mark_unfinished(PodId id, QueueingHints hints, bool needs_another);
  // Keeps a member that its gang has started without, until requeue_with_gang().
  void set_aside(PodId id);

  // Delays the pod after a failed bind, for longer after each failure. REQUIRES: is_assumed(id).
  void back_off(PodId id, Millis now);

  // Makes an unschedulable pod active. The requeue functions leave an assumed or backing-off pod as
  // it is. This one ignores a gang's absent member.
  void requeue(PodId id);
  // Requeues the pod only if its last attempt was made as part of its gang.
  void requeue_with_gang(PodId id);
  void requeue_first(PodId id);  // Requeues the pod ahead of the pods of all queues.
  // Moves the pod to another queue. If the queue differs, an unschedulable pod is requeued.
  void move_to(PodId id, QueueId queue);

  // Acts on the backoffs that have ended, and on the `due` and `refresh_at` hints that have come.
  void requeue_due(Millis now);
  std::optional<Millis> next_due() const;

 private:
  // Once this many retries have failed in a bounded step, further ones are deferred.
  static constexpr int kMaxFailedRetries = 16;

  enum class State : std::uint8_t { kActive, kInFlight, kUnschedulable, kAssumed, kBackingOff };
  // What has made a pod active, from the weakest reason to the strongest.
  enum class Activation : std::uint8_t { kOffer, kRetry, kDirect };

  struct Entry {
    Pod pod;
    QueueId queue;
    State state = State::kInFlight;
    Activation activation = Activation::kDirect;
    bool with_gang = false;
    bool is_due_for_refresh = false;  // Whether `due` comes from the hint `refresh_at`.
    std::optional<Millis> due;
    std::optional<Refusal> why;
    int failures = 0;
    // What the pod adds to `demands_`, and where. The position is valid unless the amount is zero.
    MilliGpu demand;
    GpuDemands::iterator demand_position;
  };

  bool is_in(PodId id, State state) const;
  void enter(PodId id, Entry& entry, State state);
  void leave(PodId id, Entry& entry);
  void activate(PodId id, Activation activation);
  // Drops all that is known from the pod's failed attempts.
  void forget_attempts(PodId id, Entry& entry);
  void record_failure(PodId id, Entry& entry, QueueingHints hints, bool is_complete);
  void set_why(Entry& entry, std::optional<Refusal> why);
  void count_demand(Entry& entry, MilliGpu gpus);
  void take_retries(const UnschedulablePods::Tests& tests);

  WorkCounter* work_;
  GpuDemands demands_;
  absl::node_hash_map<PodId, Entry> entries_;
  ActiveQueue active_;
  UnschedulablePods unschedulable_;
  DeferredPods deferred_;
  std::set<std::pair<Millis, PodId>> by_due_time_;
  bool is_bounded_ = false;
  int failed_retries_ = 0;  // In the current step.
  QueueCounts counts_;
};

}  // namespace kerf
