#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "k8s/objects/gpus_annotation.h"
#include "k8s/objects/metered_pod.h"

namespace kerf {

// A pod that is bound to the agent's node.
struct LocalPod {
  std::string name;  // "namespace/name".
  std::string uid;   // As the kubelet knows it.
  bool started = false;
  bool finished = false;
  bool selects_gpus_by_uuid = false;  // No other GPU of the same model will do.
  std::vector<GpuContainer> containers;
  GpuGrants chosen;                           // By Kerf's scheduler, unless its author forged this.
  std::vector<std::string> claims;            // Its ResourceClaims, as "namespace/name".
  std::shared_ptr<const MeteredPod> metered;  // May be null if it has no GPU.

  bool has_chosen(const std::string& gpu) const;
};

// If the agent `measures`, every pod gets its `metered` part.
std::shared_ptr<const LocalPod> decode_local_pod(const Json& object, bool meter_all_pods);

// What the API server says of the agent's node.
struct NodePods {
  bool has_tried_listing = false;  // A first list has come or has failed.
  bool was_ever_current = false;
  bool is_current = false;
  std::map<std::string, std::shared_ptr<const LocalPod>> pods;  // By name.
  std::vector<std::string> cordoned;
  std::string node_uid;  // Empty until the Node has been seen.
  Load allocatable;
  std::string operator_pause;  // From find_operator_pause().

  const LocalPod* find_by_uid(const std::string& uid) const;
};

}  // namespace kerf
