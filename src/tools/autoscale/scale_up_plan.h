#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tools/snapshot/snapshot.h"

namespace kerf {

class Engine;

// The nodes that should be on their way to a cluster, and why the other waiting pods get none.
struct ScaleUpPlan {
  // What is done about new nodes for some waiting pods.
  struct Note {
    std::vector<PodId> pods;  // Their ids in a DryRun of the snapshot.
    std::string text;
    bool awaits_nodes = false;
  };

  std::vector<NodeShape> shapes;
  std::vector<WantedNode> wanted;  // Any that were wanted before and are not here are cancelled.
  // The gangs that go on waiting for their nodes. Only `gangs` and `kept` are set.
  std::vector<GangScaleUp> gangs;
  std::vector<std::string> given_up;  // The gangs whose other nodes cannot be had.
  std::vector<Note> notes;
};

// The snapshot that a plan starts from, before the cluster's nodes, pods and objects are added.
Snapshot snapshot_for_a_plan(const Engine& engine, EngineOptions settings, AutoscalerState state,
                             Millis now);

// Plans the cheapest nodes that it finds on which the snapshot's waiting jobs would start.
//
// It first lets the engine do all that it can without them: preempt, and use the room of the pods
// that will have ended before a node could boot. REQUIRES: snapshot.autoscaler is set.
ScaleUpPlan plan_scale_up(Snapshot snapshot);

}  // namespace kerf
