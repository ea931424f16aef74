#pragma once

#include <memory>
#include <vector>

#include "controlplane/controllers/controller.h"

namespace kerf {

class QueueStatusController;

struct ControllerOptions {
  bool manages_tiers = false;
  bool enqueues_volcano_groups = true;
  bool enqueues_all_volcano_groups = false;
};

// Creates the controllers that are enabled, subscribes them to the informers, and runs them.
class ControllerManager {
 public:
  ControllerManager(const ControllerContext& context, Informers& informers,
                    const ControllerOptions& options);

  // Lists again what the previous leader's controllers may have written.
  void take_over();
  // Lets each controller send its writes, unless it is paused. REQUIRES: this replica leads.
  void pump();

  // Each of these calls the Controller function of the same name on every controller.
  void adjust_events(std::vector<Event>& events);
  bool is_settled() const;

  const std::vector<std::unique_ptr<Controller>>& controllers() const { return controllers_; }
  QueueStatusController& queue_statuses() { return *queue_statuses_; }

 private:
  template <typename T, typename... Arguments>
  T& add(const Arguments&... arguments);

  Informers* informers_;
  std::vector<std::unique_ptr<Controller>> controllers_;
  QueueStatusController* queue_statuses_;
};

}  // namespace kerf
