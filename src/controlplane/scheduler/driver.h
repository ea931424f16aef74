#pragma once

#include <list>

#include "controlplane/controllers/queue_status_controller.h"
#include "controlplane/controllers/share_eviction_controller.h"
#include "controlplane/controllers/tier_controller.h"
#include "controlplane/controllers/volcano_group_controller.h"
#include "controlplane/scheduler/binder.h"
#include "controlplane/scheduler/config_map_store.h"
#include "controlplane/scheduler/driver_options.h"
#include "controlplane/scheduler/evictor.h"
#include "controlplane/scheduler/node_problem_log.h"
#include "controlplane/scheduler/watch_holds.h"
#include "controlplane/scheduler/watches.h"

namespace kerf {

// One engine with its view of the cluster and its writes under way. It follows the cluster from the
// start, and leads for one term at most: what it assumed as leader dies with it.
class Driver {
 public:
  Driver(Api& api, DriverOptions options, EventRecorder& events, SchedulerMetrics& metrics);

  // From now on it decides, once it has seen all that an earlier leader bound.
  void lead(Fence fence);
  const std::optional<Fence>& fence() const { return fence_; }
  bool leads() const { return fence_.has_value(); }

  // Reads, and tells the engine. Returns whether there is more to decide at once.
  bool schedule();
  // Sends the writes that are due.
  void write();
  // Returns whether what it has learnt is saved, or cannot be, and no write of a tier's capacity
  // could still take the next driver by surprise.
  bool save_for_the_last_time();

  // Whether its journal is nearly full, and nothing would be lost with it.
  bool should_be_replaced();

  // Whether it knows enough of the cluster to decide. Some pods may be held even so.
  bool is_current() const { return watches_.allow_decisions(); }
  const Watches& watches() const { return watches_; }
  const Engine& engine() const { return engine_; }
  const Binder& binder() const { return binder_; }

  const std::vector<QueueReport>& queues() const { return queues_; }
  std::size_t nodes_with_problems() const { return node_problems_.node_count(); }

 private:
  void follow(Reflector::Options collection);
  void start_keeping(const ConfigMapLocation& place);
  void keep_the_mix(const ConfigMapLocation& place);
  std::vector<Action> step(Millis now, std::vector<Event> events, std::size_t turns);
  bool is_past_handover(const std::vector<Event>& events, bool knows_all);
  void report_if_due();

  Api* api_;
  DriverOptions options_;
  Engine engine_;
  ClusterView view_;
  PodStatusUpdater status_updater_;
  Binder binder_;
  Evictor evictor_;
  QueueStatusController queue_statuses_;
  VolcanoGroupController volcano_groups_;
  TierController tier_keeper_;
  ShareEvictionController share_keeper_;
  Watches watches_;
  WatchHolds holds_;
  NodeProblemLog node_problems_;
  std::optional<Journal> journal_;
  std::optional<Fence> fence_;
  std::optional<Millis> caught_up_at_;  // Absent while it is not current.
  bool has_handovers_ = false;          // Whether the cluster has an agent or published devices.
  Millis stepped_at_;
  std::list<ConfigMapStore> stores_;
  bool has_saved_last_ = false;
  std::vector<QueueReport> queues_;
  bool has_news_to_report_ = false;
  Millis next_report_;
};

}  // namespace kerf
