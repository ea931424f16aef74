#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/framework/events.h"
#include "scheduler/framework/options.h"

namespace kerf {

struct PriorityClass {
  std::string name;
  std::int32_t value = 0;
  bool preempts = true;
  bool is_default = false;

  bool operator==(const PriorityClass&) const = default;
};

// All that an engine needs to decide as a cluster's scheduler would. It is made of the engine's own
// values, so it cannot hold a pod's image, command, variables or annotations.
struct Snapshot {
  Millis taken_at;
  EngineOptions settings;
  std::optional<LearnedWorkload> learned;
  RecentUse recent_use;
  std::vector<PriorityClass> priority_classes;
  std::vector<Node> nodes;
  std::vector<ClusterObject> objects;
  std::vector<BoundPod> running;  // These two have reservations too.
  std::vector<Pod> waiting;
};

// The latest of what events have said of nodes, facts and pods.
class ObservedState {
 public:
  void apply(Event event);
  // Fills in those four lists.
  void copy_into(Snapshot& snapshot) const;

 private:
  using ObjectKey = std::pair<std::size_t, std::string>;

  static ObjectKey key_of(const ClusterObject& cluster_object);

  std::map<std::string, Node> nodes_;
  std::map<ObjectKey, ClusterObject> objects_;
  std::map<PodId, BoundPod> running_;
  std::map<PodId, Pod> waiting_;
};

}  // namespace kerf
