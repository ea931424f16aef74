#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "k8s/objects/pod_codec.h"

namespace kerf {

struct MeteredContainer {
  std::string name;
  std::string id;      // The runtime's. Empty unless it runs.
  MilliCpu cpu_limit;  // Zero: none, as in the next two.
  Bytes memory_limit;
  Load tier_limit;
  bool can_be_resized = false;  // Without a restart.
};

// What a node's agent needs to measure a pod and to act on that.
struct MeteredPod {
  std::string name_space;
  std::string name;
  std::string uid;  // As the kubelet knows it.
  Tier tier = Tier::kProduction;
  Load request;
  Load tier_request;
  std::int32_t priority = 0;
  bool is_terminating = false;
  bool is_guaranteed = false;
  bool has_gpus = false;  // Whole ones or shares.
  std::vector<MeteredContainer> containers;
};

MeteredPod decode_metered_pod(const Json& object, const PodObject& pod);

}  // namespace kerf
