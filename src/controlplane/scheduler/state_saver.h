#pragma once

#include <list>

#include "controlplane/autoscaler/autoscaler.h"
#include "controlplane/scheduler/config_map_store.h"
#include "controlplane/scheduler/driver_options.h"
#include "controlplane/scheduler/forecast_reporter.h"
#include "k8s/informers/cluster_view.h"
#include "scheduler/engine.h"

namespace kerf {

// Saves in ConfigMaps what the engine knows and the cluster does not show, so that the next leader
// and the operator's commands can start from it:
//
//   PREFIX-use       each queue's recent use
//   PREFIX-budgets   what each queue has used of its budget
//   PREFIX-settings  the engine's options; the scheduler never restores these
//   PREFIX-mix       the workload mix, if the engine learns it
//   PREFIX-forecast  what has been learned for forecasts, if those are on
//   PREFIX-autoscaler  the nodes that have been asked for, if any may be
class StateSaver {
 public:
  StateSaver(Api& api, const Engine& engine, ClusterView& view)
      : api_(&api), engine_(&engine), view_(&view) {}

  // Starts to load the ConfigMaps, and later to save them. Until then, nothing here has any effect.
  // The last two may be null.
  void start(const ConfigMapLocation& location, const EngineOptions& settings,
             ForecastReporter* forecasts, Autoscaler* autoscaler);

  // Whether each ConfigMap has been read, or has failed to be.
  bool has_read() const;
  // Restores what has been loaded since the last call. What is for the engine joins the view's
  // events.
  void restore();

  // Sends the requests that are due.
  void pump();
  // Saves once more, however recent the last save. Call it until it returns true, which means that
  // the writes have succeeded or failed.
  bool flush();
  // Makes the next flush() save afresh. Call it when scheduling goes on after all.
  void cancel_flush() { is_flushing_ = false; }

 private:
  void add_recent_use(const ConfigMapLocation& location);
  void add_budget_use(const ConfigMapLocation& location);
  void add_workload_mix(const ConfigMapLocation& location);
  void add_forecast_history(const ConfigMapLocation& location, ForecastReporter& forecasts);
  void add_autoscaler_state(const ConfigMapLocation& location, Autoscaler& autoscaler);

  Api* api_;
  const Engine* engine_;
  ClusterView* view_;
  std::list<ConfigMapStore> stores_;
  bool is_flushing_ = false;
};

}  // namespace kerf
