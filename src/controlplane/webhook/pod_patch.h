#pragma once

#include <string>

#include "controlplane/webhook/pod_review.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {

// Returns the JSON patch that prepares a valid GPU pod for Kerf and its agent. It sets the
// scheduler, rewrites other systems' GPU requests as Kerf's, and adds the toleration and the
// runtime class. It is empty if the pod needs no change.
std::string patch_for(const Json& object, const PodObject& pod, const WebhookOptions& options);

// Returns the container's entry in the pod's spec.
Json spec_of(const Json& pod, const GpuContainer& container);
// Whether a container sets the environment variable NVIDIA_VISIBLE_DEVICES.
bool sets_visible_devices(const Json& container);

}  // namespace kerf
