#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/node_group.h"
#include "model/resource_slice.h"

namespace kerf {

// One kind of node that can be asked for.
struct NodeShape {
  std::string name;    // `family`, or "FAMILY/ZONE" if the nodes are to be in one zone.
  std::string family;  // The group's name, and the instance type if the nodes have one.
  NodeGroup group;
  Labels selector;  // The labels by which an autoscaler is asked for such a node.
  Node node;        // An empty one, less what its DaemonSets take.
  std::vector<ResourceSlice> slices;
  bool has_agent = false;
  std::optional<Millis> seen_at;  // When such a node last existed. Absent for a group's template.
  bool is_present = false;        // Whether one exists now.
  bool is_superseded = false;     // Set for a template once a real node has been seen.

  bool operator==(const NodeShape&) const = default;
};

// A node that has been asked for, and is not open to pods yet.
struct WantedNode {
  std::int64_t id = 0;  // It counts from 1, and is 0 in a plan for a node that is to be asked for.
  std::string shape;
  std::string gang;  // The first gang of the GangScaleUp that it is for, if any.
  Millis asked_at;
  std::int64_t request = 0;  // The number of its ProvisioningRequest, or 0 for a stand-in pod.
  std::string node;          // Its name, once it has joined the cluster.
  bool is_ready = false;

  bool operator==(const WantedNode&) const = default;
};

// A gang, or a group of gangs, for which nodes have been asked for and which has not started yet.
struct GangScaleUp {
  std::vector<std::string> gangs;
  std::vector<std::string> kept;  // The nodes that are kept for it.
  Millis asked_at;                // The last time that it asked.
  std::int64_t asks = 0;
  std::vector<std::string> failed_shapes;

  bool operator==(const GangScaleUp&) const = default;
};

struct Backoff {
  Millis until;
  std::int64_t failures = 0;

  bool operator==(const Backoff&) const = default;
};

struct AutoscalerLimits {
  std::int64_t max_gpus = NodeGroup::kNoLimit;  // In the cluster, with those that are asked for.
  std::int64_t max_asked = 1000;                // The nodes that are asked for at one time.

  bool operator==(const AutoscalerLimits&) const = default;
};

// What Kerf has asked a node autoscaler for, and has learned of the nodes that it delivers.
struct AutoscalerState {
  AutoscalerLimits limits;
  std::vector<NodeShape> shapes;
  std::vector<WantedNode> wanted;  // In the order of their ids.
  std::vector<GangScaleUp> gangs;
  std::map<std::string, Backoff> shape_backoffs;  // For shapes that were not delivered.
  std::map<std::string, Backoff> gang_backoffs;   // For gangs whose nodes were given back.
  std::int64_t last_id = 0;

  bool operator==(const AutoscalerState&) const = default;
};

// The nodes that are closed in this state, by name.
std::map<std::string, NodeHold> holds_of(const AutoscalerState& state);

}  // namespace kerf
