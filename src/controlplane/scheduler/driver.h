#pragma once

#include <optional>
#include <vector>

#include "controlplane/controllers/controller_manager.h"
#include "controlplane/scheduler/binder.h"
#include "controlplane/scheduler/driver_options.h"
#include "controlplane/scheduler/eviction_executor.h"
#include "controlplane/scheduler/state_saver.h"
#include "controlplane/scheduler/status_reporter.h"
#include "controlplane/scheduler/watch_holds.h"

namespace kerf {

// Connects one Engine to a cluster: it moves events in and actions out.
//
//   Informers ──► ClusterView ──► WatchHolds ──► Engine ─┬─ Bind, Deallocate ──► Binder
//       │              ▲                                 ├─ Evict, Release ────► EvictionExecutor
//       ▼              └── outcomes of the writes        └─ Wait ──────────────► PodStatusUpdater
//   Controllers
//
// A driver follows the cluster from the start, as a standby, and leads for one term at most. It is
// destroyed when that term ends, and the pods that it had assumed are forgotten with it.
class Driver {
 public:
  Driver(Api& api, DriverOptions options, EventRecorder& events, SchedulerMetrics& metrics);

  // Makes it the leader. It starts to decide once it has seen all that earlier leaders bound.
  void lead(Fence fence);
  const std::optional<Fence>& fence() const { return fence_; }
  bool leads() const { return fence_.has_value(); }

  // Runs one step of the engine on the events so far, and queues the writes for its actions.
  // Returns whether the engine has more to decide at once.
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

  const Informers& informers() const { return informers_; }
  const Engine& engine() const { return engine_; }
  const Binder& binder() const { return binder_; }
  const StatusReporter& reporter() const { return reporter_; }

 private:
  std::vector<Action> step(Millis now, std::vector<Event> events, std::size_t max_attempts);
  void carry_out(const Action& action);
  bool is_past_handover(const std::vector<Event>& events, bool knows_all);

  Api* api_;
  DriverOptions options_;
  Engine engine_;
  ClusterView view_;
  Informers informers_;
  ControllerManager controllers_;
  WatchHolds holds_;
  PodStatusUpdater status_updater_;
  Binder binder_;
  EvictionExecutor evictions_;
  StatusReporter reporter_;
  StateSaver saver_;
  std::optional<Journal> journal_;
  std::optional<Fence> fence_;          // Absent on a standby.
  std::optional<Millis> caught_up_at_;  // Absent while it is not current.
  bool has_handovers_ = false;          // Whether it has seen a node agent or a ResourceSlice.
  Millis stepped_at_;
};

}  // namespace kerf
