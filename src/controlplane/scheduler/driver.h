#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "controlplane/controllers/controller_manager.h"
#include "controlplane/scheduler/binder.h"
#include "controlplane/scheduler/driver_options.h"
#include "controlplane/scheduler/eviction_executor.h"
#include "controlplane/scheduler/owner_lookups.h"
#include "controlplane/scheduler/state_saver.h"
#include "controlplane/scheduler/status_reporter.h"
#include "controlplane/scheduler/watch_holds.h"

namespace kerf {

// Connects one Engine to a cluster: it moves events in and actions out.
//
//   Informers ──► ClusterView ──► WatchHolds ──► Engine ─┬─ Bind, Deallocate ──► Binder
//       │              ▲                                 ├─ Evict, Warn, ... ──► EvictionExecutor
//       ▼              └── outcomes of the writes        └─ Wait ──────────────► PodStatusUpdater
//   Controllers, Autoscaler
//
// A driver follows the cluster from the start, as a standby, and leads for one term at most. It is
// destroyed when that term ends, and the pods that it had assumed are forgotten with it.
class Driver {
 public:
  // More events than this, as after a new list, are spread over several steps. The watches and the
  // writes go on between those steps.
  static constexpr std::size_t kMaxEventsPerStep = 2048;

  Driver(Api& api, DriverOptions options, EventRecorder& events, SchedulerMetrics& metrics);

  // Makes it the leader. It starts to decide once it has seen all that earlier leaders bound.
  void lead(Fence fence);
  const std::optional<Fence>& fence() const { return fence_; }
  bool leads() const { return fence_.has_value(); }

  // Runs one step of the engine on the oldest events, and queues the writes for its actions.
  // Returns whether there is more to do at once.
  bool schedule();
  // Sends the writes that are due. REQUIRES: this replica holds the Lease, if there is one.
  void write();
  // Prepares to hand over to another driver. Call it until it returns true, which means that the
  // last saves are over and that every controller is settled.
  bool wind_down();

  // Whether the journal needs a new file, and so a new driver, and this one has wound down for
  // that.
  bool should_be_replaced();

  // Whether it knows enough of the cluster to decide. WatchHolds may hold some pods even so.
  bool is_current() const { return informers_.allow_decisions(); }

  // Returns how many binds and evictions wait to be sent. Statuses and events give way to them.
  std::size_t urgent_writes() const { return binder_.unsent() + evictions_.unsent(); }

  const Informers& informers() const { return informers_; }
  const Engine& engine() const { return engine_; }
  const Binder& binder() const { return binder_; }
  const StatusReporter& reporter() const { return reporter_; }
  const std::optional<Autoscaler>& autoscaler() const { return autoscaler_; }

 private:
  // Adds `events` to those that wait for the engine, and takes as many as one step may get.
  std::vector<Event> next_batch(std::vector<Event> events);
  std::vector<Action> step(Millis now, std::vector<Event> events, std::size_t max_attempts);
  void carry_out(const Action& action);
  void plan_for_nodes(bool may_act);
  void pass_on_owners_warning(PodId id);
  void warn_of_unknown_level(PodId id);
  bool is_past_handover(const std::vector<Event>& events);

  Api* api_;
  EventRecorder* events_;
  AllocationRecords* allocations_;  // Null unless it keeps accounts.
  DriverOptions options_;
  Engine engine_;
  ClusterView view_;
  Informers informers_;
  WorkloadEvents workload_events_;
  ControllerManager controllers_;
  WatchHolds holds_;
  OwnerLookups owner_lookups_;

  PodStatusUpdater status_updater_;
  Binder binder_;
  EvictionExecutor evictions_;
  StatusReporter reporter_;
  std::optional<ForecastReporter> forecasts_;
  std::optional<Autoscaler> autoscaler_;
  StateSaver saver_;
  std::optional<Journal> journal_;
  std::deque<Event> unapplied_;  // Events that wait for a step. Nothing is decided while any does.
  std::optional<Fence> fence_;   // Absent on a standby.
  bool has_handovers_ = false;   // Whether it has seen a node agent or a ResourceSlice.
  Millis stepped_at_;
};

}  // namespace kerf
