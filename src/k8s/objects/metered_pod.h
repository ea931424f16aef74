#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "k8s/objects/pod_codec.h"

namespace kerf {

struct MeteredContainer {
  std::string name;
  std::string id;  // The container runtime's id. Empty unless the container is running.
  // A limit of zero means no limit.
  MilliCpu cpu_limit;
  Bytes memory_limit;
  Load tier_limit;
  bool can_be_resized = false;  // Whether its CPU limit may be changed in place.
};

// What a node's agent needs in order to measure a pod's usage and to throttle or evict the pod.
struct MeteredPod {
  std::string name_space;
  std::string name;
  std::string uid;  // The UID by which the kubelet knows the pod.
  Tier tier = Tier::kProduction;
  Load request;
  Load tier_request;
  std::int32_t priority = 0;
  bool is_terminating = false;
  bool is_guaranteed = false;
  bool has_gpus = false;  // Whether the pod has whole GPUs or shares. MIG instances do not count.
  std::vector<MeteredContainer> containers;
};

MeteredPod decode_metered_pod(const Json& object, const PodObject& pod);

}  // namespace kerf
