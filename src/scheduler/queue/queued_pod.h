#pragma once

#include <set>
#include <tuple>

#include "model/pod.h"

namespace kerf {

// Refers to a pod that the SchedulingQueue owns.
struct QueuedPod {
  PodId id;
  const Pod* pod = nullptr;
};

// The order of pods within one queue: higher priority first, then older, then by name.
struct QueueOrder {
  bool operator()(const QueuedPod& a, const QueuedPod& b) const {
    return std::tie(b.pod->priority, a.pod->created, a.pod->name, a.id) <
           std::tie(a.pod->priority, b.pod->created, b.pod->name, b.id);
  }
};

using QueuedPods = std::set<QueuedPod, QueueOrder>;

}  // namespace kerf
