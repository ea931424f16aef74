#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "k8s/objects/gpus_annotation.h"
#include "k8s/objects/metered_pod.h"

namespace kerf {

// What the agent needs to know of a pod that is bound to its node.
struct LocalPod {
  std::string name;  // "namespace/name".
  std::string uid;   // The UID by which the kubelet knows the pod.
  bool started = false;
  bool finished = false;
  bool selects_gpus_by_uuid = false;  // If true, no other GPU of the same model will do.
  std::vector<GpuContainer> containers;
  // The GPUs that Kerf's scheduler chose. They come from an annotation, which the pod's author may
  // have forged.
  GpuGrants chosen;
  std::vector<std::string> claims;            // The pod's ResourceClaims, as "namespace/name".
  std::shared_ptr<const MeteredPod> metered;  // May be null if the pod has no GPU.

  // Whether the GPU with this UUID was chosen for any of the pod's containers.
  bool has_chosen(const std::string& gpu) const;
};

// LocalPod::metered is set for pods with GPUs or claims, and with `meter_all_pods` for every pod.
std::shared_ptr<const LocalPod> decode_local_pod(const Json& object, bool meter_all_pods);

// A snapshot of what the API server says about the agent's node and its pods.
struct NodePods {
  // Whether the first lists of the pods and of the Node have arrived or failed.
  bool has_tried_listing = false;
  bool was_ever_current = false;
  // Whether the watch on the pods is up to date.
  bool is_current = false;
  std::map<std::string, std::shared_ptr<const LocalPod>> pods;  // By "namespace/name".
  // The UUIDs or indexes of the GPUs that an operator has cordoned.
  std::vector<std::string> cordoned;
  std::string node_uid;  // Empty until the Node has been seen.
  Load allocatable;
  std::string operator_pause;  // The GPU Operator's pause label; see find_operator_pause().

  const LocalPod* find_by_uid(const std::string& uid) const;
};

}  // namespace kerf
