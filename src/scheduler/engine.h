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

// Makes every scheduling decision, for the simulator and the live scheduler alike.
//
// It is a pure state machine, with no I/O, clock, thread or global: the same options and steps
// give the same actions on every platform.
//
//   PodPending ──► waiting ── Bind ──► assumed ── BindSucceeded or PodBound ──► bound
//                     ▲                   │
//                     └─ after a pause ◄──┘ BindFailed
//
// Assumed and bound pods hold their room. PodRemoved ends any state. A reservation goes the same
// way as a pod, and the pods of a gang get their Binds in one step.
class Engine {
 public:
  // REQUIRES: check_policy_name(options.policy).
  explicit Engine(EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  static constexpr std::size_t kAllAttempts = std::numeric_limits<std::size_t>::max();

  // Applies all `events`, then gives a turn to each pod that is new or might now fit. Pods past
  // `max_attempts` keep their place for the next step. `now` must not go backwards.
  std::vector<Action> step(Millis now, std::vector<Event> events,
                           std::size_t max_attempts = kAllAttempts);

  // When a step is due even if nothing happens.
  std::optional<Millis> next_step_at() const;

  const Ledger& ledger() const;
  const ObjectStore& object_store() const;
  const QueueCounts& counts() const;
  // With what its claims come to. Null unless it waits or is assumed.
  const Pod* find_waiting(PodId id) const;

  // It looks at every waiting pod, and decides nothing.
  StatusReport report();
  const RecentUse& recent_use() const;
  // Absent if it was given a mix.
  std::optional<LearnedWorkload> learned() const;

  // The rest is for tools that run an engine of their own on a snapshot. No driver uses it.
  const PlanningContext& planning();
  // From now on, no pod is evicted to make room.
  void stop_preempting();
  // From now on, no further job has waited long enough for backfill to keep room for it.
  void stop_electing_backfill_heads();
  // Drops the pod with this UID from the GPU holders that the node's agent last reported.
  void forget_gpu_holder(NodeId node, const std::string& uid);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
