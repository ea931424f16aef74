#pragma once

#include <string>

#include "controlplane/webhook/colocation_profiles.h"
#include "k8s/objects/unsupported_pods.h"

namespace kerf {

// The JSON patch that puts a pod into the tier that a profile has for it. Empty if there is nothing
// to change, as for a pod that has been patched.
std::string tier_patch_for(const Json& pod, const std::string& name_space,
                           const ColocationProfiles& profiles, const ClusterFeatures& cluster);

}  // namespace kerf
