#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/workload_mix.h"
#include "scheduler/framework/events.h"
#include "scheduler/framework/options.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/queue/queue_counts.h"
#include "scheduler/status_report.h"
#include "scheduler/store/object_store.h"

namespace kerf {

class PlanningContext;

// Makes every scheduling decision. Its caller is called the driver: the live scheduler or the
// simulator. The driver passes events to step() and carries out the actions that step() returns.
//
// The engine is a pure state machine, with no I/O, clock, thread or global: the same options and
// steps give the same actions on every platform. A pod moves through these states:
//
//   PodPending ──► waiting ── Bind ──► assumed ── BindSucceeded or PodBound ──► bound
//                     ▲                   │
//                     └─ after backoff ◄──┘ BindFailed
//
// Assumed and bound pods are booked in the Ledger. PodRemoved ends any state. A reservation goes
// through the same states as a pod, and all pods of a gang get their Binds in one step.
//
// A step runs through these parts:
//
//   event_handlers.h  applies the events to cache/, store/, queue/ and gang/
//   requeue/          requeues the unschedulable pods that those events may have helped
//   cycle/            schedules one pod or gang at a time, using filters/, scoring/ and topology/
//   preemption/       chooses victims for a job that does not fit
//   backfill/         reserves room for the first jobs that cannot preempt
//   limits/           ends what has run too long, is idle, or is on a node in maintenance
class Engine {
 public:
  // REQUIRES: check_policy_name(options.policy).
  explicit Engine(EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  static constexpr std::size_t kAllAttempts = std::numeric_limits<std::size_t>::max();
  static constexpr std::uint64_t kWorkPerPhase = 100'000;  // About 10 ms.

  // Applies all `events`, then runs a scheduling cycle for each pod that is new or might now fit.
  // REQUIRES: `now` never goes backwards.
  //
  // If `max_attempts` is zero, the step only applies the events, and returns no actions.
  //
  // With any other `max_attempts` than kAllAttempts, the step is bounded. It has three phases, each
  // of which ends once it has done `work_per_phase`, as counted by the WorkCounter:
  //
  //   1. Active pods get complete attempts, which include the search for victims.
  //   2. Further active pods get quick attempts, in which a pod that does not fit is deferred.
  //   3. Deferred pods get complete attempts.
  //
  // The first two phases together make at most `max_attempts` attempts, and so does the third. The
  // other pods keep their places for the next step, and a search that was cut off goes on there.
  std::vector<Action> step(Millis now, std::vector<Event> events,
                           std::size_t max_attempts = kAllAttempts,
                           std::uint64_t work_per_phase = kWorkPerPhase);

  // When the driver has to call step() even if it has no event. Absent if no timer is running.
  std::optional<Millis> next_step_at() const;

  const Ledger& ledger() const;
  const ObjectStore& object_store() const;
  const QueueCounts& counts() const;
  // The waiting or assumed pod with this id, with its ResourceClaims resolved. Null for any other.
  const Pod* find_waiting(PodId id) const;
  // Whether the driver should go on with an eviction of this pod that has been refused so far. If
  // not, it should give up and send EvictionFailed.
  bool needs_eviction_of(PodId victim, EvictionCause cause) const;

  // The status of queues, waiting pods and nodes. This visits every waiting pod and decides
  // nothing.
  StatusReport report();
  const RecentUse& recent_use() const;
  const BudgetUse& budget_use() const;
  // The workload that the engine has learned. Absent if EngineOptions::mix was given.
  std::optional<LearnedWorkload> learned() const;

  // The engine's state, for planners and for a driver's look-ups of gangs and topology levels.
  const PlanningContext& planning();

  // The rest is for tools that run an engine of their own on a snapshot. No driver uses it.
  // From now on, no pod is evicted to make room.
  void stop_preempting();
  // From now on, Backfill reserves room for no further job, and no quota for any.
  void stop_choosing_backfill_heads();
  // Drops the pod with this UID from the GPU holders that the node's agent last reported.
  void forget_gpu_holder(NodeId node, const std::string& uid);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
