#pragma once

#include <compare>
#include <string>
#include <vector>

#include "base/error.h"

namespace kerf {

// A device that the kubelet has given to a container. All of a share is one, with no id.
struct Holding {
  std::string resource;
  std::string device_id;
  std::string name_space;  // These three are empty in the checkpoint.
  std::string pod;
  std::string container;
  std::string pod_uid;  // Only in the checkpoint.

  auto operator<=>(const Holding&) const = default;
};

struct PodListing {
  std::vector<std::string> pods;  // As "namespace/name", with the one being admitted.
  std::vector<Holding> holdings;
};

// Asks the PodResources API. It leaves out ordinary init containers, and asking makes the kubelet
// forget the devices of pods that have ended.
Result<PodListing> list_pod_resources(const std::string& socket);

// Reads NVIDIA's resources from the kubelet's own file, which has init containers too and is there
// while the kubelet is not. The kubelet writes it after each allocation, and each time that a
// plugin sends its list.
Result<std::vector<Holding>> read_kubelet_checkpoint(const std::string& path);

}  // namespace kerf
