#pragma once

#include <future>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tools/autoscale/scale_up_plan.h"

namespace kerf {

// Makes ScaleUpPlans on another thread, from its own copy of the cluster, so that planning delays
// no bind. One plan is made at a time.
class PlanThread {
 public:
  void observe(std::span<const Event> events) {
    unseen_.insert(unseen_.end(), events.begin(), events.end());
  }
  bool is_busy() const { return result_.valid(); }
  // Whether a pod, node or object has changed since the last start().
  bool has_changes() const { return !unseen_.empty(); }

  // Takes the events over, and then plans from `settings` with the cluster added, unless that is
  // absent. REQUIRES: !is_busy().
  void start(std::optional<Snapshot> settings);
  // Returns the plan once it is made. Its notes have the pod ids of the events.
  std::optional<ScaleUpPlan> take_plan();

 private:
  std::vector<Event> unseen_;
  ObservedState observed_;                          // Only the other thread uses it.
  std::future<std::optional<ScaleUpPlan>> result_;  // Its destructor waits for that thread.
};

}  // namespace kerf
