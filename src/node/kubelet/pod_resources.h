#pragma once

#include <compare>
#include <string>
#include <vector>

#include "base/error.h"

namespace kerf {

// A device that the kubelet has given to a container, according to the kubelet's own records. All
// the tokens of a container's share count as one holding, with an empty `device_id`.
struct Holding {
  std::string resource;
  std::string device_id;
  // The checkpoint has no names, so `name_space`, `pod` and `container` are empty if read from it.
  std::string name_space;
  std::string pod;
  std::string container;
  std::string pod_uid;  // Set only if read from the checkpoint.

  auto operator<=>(const Holding&) const = default;
};

// The reply of the kubelet's PodResources API.
struct PodListing {
  std::vector<std::string> pods;  // As "namespace/name", including the pod being admitted.
  std::vector<Holding> holdings;
};

// Calls the PodResources API. Its reply leaves out init containers other than sidecars. The call
// also makes the kubelet forget the devices of pods that have ended.
Result<PodListing> list_pod_resources(const std::string& socket);

// Reads the holdings of nvidia.com and amd.com resources from the kubelet's checkpoint file. Unlike
// the API, the file includes init containers and can be read while the kubelet is down. The kubelet
// writes it after each allocation, and each time that a plugin sends its list.
Result<std::vector<Holding>> read_kubelet_checkpoint(const std::string& path);

}  // namespace kerf
