#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "scheduler/framework/job.h"
#include "scheduler/preemption/eviction_notices.h"
#include "scheduler/queue/scheduling_queue.h"

namespace kerf {

// Empties the nodes of each MaintenanceWindow at its start, after a notice, and offers them to the
// waiting pods at its end. The MaintenanceIndex keeps new pods off them. It leaves another
// scheduler's pods alone, since that scheduler would only put them back.
class MaintenanceDrain {
 public:
  struct Dependencies : PlacementContext {
    const Millis* now;
    SchedulerCache* cache;
    const SchedulingQueue* queue;
    EvictionNotices* notices;
  };

  explicit MaintenanceDrain(Dependencies deps) : deps_(deps) {}

  // Call this when a bound pod is added or updated.
  void note_bound(PodId id);
  // Acts on what has changed or has become due. Returns whether a node has opened for more pods
  // than before.
  bool update();
  std::optional<Millis> next_due() const { return next_due_; }
  bool is_in_use() const;

 private:
  void give_notices(const MaintenanceWindow& window, NodeId node);

  Dependencies deps_;
  std::pair<std::uint64_t, std::uint64_t>
      updated_at_;  // The versions of the layout and the windows.
  // For each node of a window that has not ended, the earliest start of such a window.
  std::map<std::string, Millis> closed_from_;
  std::optional<Millis> next_due_;
};

}  // namespace kerf
