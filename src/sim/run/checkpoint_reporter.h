#pragma once

#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "scheduler/framework/events.h"

namespace kerf {

// Plays the programs in a replay that annotate their pods with the time of each checkpoint.
class CheckpointReporter {
 public:
  // Says since when a pod has worked without a break. It saves at each interval from then.
  using WorkStart = std::function<Millis(PodId)>;

  explicit CheckpointReporter(Millis interval) : interval_(interval) {}

  void add(PodId id, BoundPod pod, Millis now);
  void remove(PodId id) { pods_.erase(id); }

  // Appends an update of each pod that has saved since the last call. A checkpoint matters only to
  // a later step, so it needs no step of its own.
  void report(Millis now, const WorkStart& work_start_of, std::vector<Event>& events);

 private:
  Millis interval_;
  std::map<PodId, BoundPod> pods_;
  std::set<std::pair<Millis, PodId>> due_;  // Each is a time, and a pod that saves then.
};

}  // namespace kerf
