#pragma once

#include <string>
#include <vector>

#include "controlplane/webhook/pod_review.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {

// Returns the JSON patch that prepares a valid GPU pod for Kerf and its agent. It sets the
// scheduler, rewrites other systems' GPU requests as Kerf's, and adds the toleration and the
// runtime class. It is empty if the pod needs no change.
std::string patch_for(const Json& object, const PodObject& pod, const WebhookOptions& options);

// Finds the entries of containers in a pod's spec.
class ContainerSpecs {
 public:
  explicit ContainerSpecs(const Json& pod)
      : init_(pod["spec"]["initContainers"].items()), app_(pod["spec"]["containers"].items()) {}

  const Json& of(const GpuContainer& container) const {
    return (container.role == ContainerRole::kApp ? app_ : init_)[container.position];
  }

 private:
  std::vector<Json> init_;
  std::vector<Json> app_;
};

// Whether a container sets the environment variable NVIDIA_VISIBLE_DEVICES.
bool sets_visible_devices(const Json& container);

}  // namespace kerf
