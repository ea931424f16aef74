#pragma once

#include <string>

#include "controlplane/webhook/pod_review.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {

// The JSON patch that makes a valid GPU pod one that Kerf and its agent act on. Empty if it is one.
std::string patch_for(const Json& object, const PodObject& pod, const WebhookOptions& options);

Json spec_of(const Json& pod, const GpuContainer& container);
bool sets_visible_devices(const Json& container);

}  // namespace kerf
