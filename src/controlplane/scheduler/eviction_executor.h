#pragma once

#include "controlplane/controllers/evictor.h"
#include "controlplane/controllers/workload_events.h"
#include "controlplane/scheduler/eviction_warner.h"
#include "controlplane/scheduler/scheduler_metrics.h"
#include "scheduler/engine.h"

namespace kerf {

// Carries out the engine's Evict, Warn and Release actions.
class EvictionExecutor {
 public:
  // How long a refused eviction is retried. After that the engine gets EvictionFailed, and looks
  // for other victims.
  static constexpr Millis kEvictionTimeout{30'000};

  EvictionExecutor(Api& api, const Engine& engine, ClusterView& view, EventRecorder& events,
                   WorkloadEvents& workload_events, SchedulerMetrics& metrics)
      : api_(&api),
        engine_(&engine),
        view_(&view),

        metrics_(&metrics),
        evictor_(api, view, events, workload_events),
        warner_(api, view, events, workload_events) {}

  void evict(const action::Evict& action);
  void warn(const action::Warn& action) { warner_.warn(action); }
  // Writes to a reservation's status that it has ended, and retries until that succeeds.
  void release(const action::Release& action);

  // Sends the requests that are due.
  void pump() {
    warner_.pump();
    evictor_.pump();
  }
  std::size_t unsent() const { return evictor_.unsent(); }
  bool is_idle() const { return evictor_.is_idle() && warner_.is_idle(); }

 private:
  void send(const action::Evict& action);

  const Api* api_;
  const Engine* engine_;
  ClusterView* view_;

  SchedulerMetrics* metrics_;
  Evictor evictor_;
  EvictionWarner warner_;
};

}  // namespace kerf
