#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/autoscaler_state.h"
#include "model/forecast.h"
#include "model/priority_class.h"
#include "scheduler/framework/events.h"
#include "scheduler/framework/options.h"

namespace kerf {

// A cluster at one moment: everything that an engine needs in order to decide as the cluster's
// scheduler would. The operator's commands all work on one. It consists of the engine's own types,
// so it cannot hold a pod's image, command, environment variables or annotations.
struct Snapshot {
  Millis taken_at;
  EngineOptions settings;
  std::optional<LearnedWorkload> learned;
  RecentUse recent_use;
  std::vector<PriorityClass> priority_classes;
  std::vector<Node> nodes;
  std::vector<ClusterObject> objects;
  std::vector<BoundPod> running;  // Bound pods, and reservations that have a node.
  std::vector<Pod> waiting;       // Pending pods, and reservations that have no node yet.
  ForecastHistory forecast_history;
  BudgetUse budget_use;
  std::optional<AutoscalerState> autoscaler;  // Absent unless the scheduler asks for nodes.
};

// Folds a stream of events into the latest state of each node, cluster object and pod, from which a
// snapshot can be taken.
class ObservedState {
 public:
  void apply(Event event);
  // Sets the snapshot's nodes, objects, running pods and waiting pods.
  void copy_into(Snapshot& snapshot) const;
  // The ids of the waiting pods, in the order in which a snapshot has them.
  std::vector<PodId> waiting_ids() const;

 private:
  using ObjectKey = std::pair<std::size_t, std::string>;  // The object's kind, and its name.

  static ObjectKey key_of(const ClusterObject& cluster_object);

  std::map<std::string, Node> nodes_;
  std::map<ObjectKey, ClusterObject> objects_;
  std::map<PodId, BoundPod> running_;
  std::map<PodId, Pod> waiting_;
};

}  // namespace kerf
