#pragma once

#include <string>

#include "controlplane/webhook/colocation_profiles.h"
#include "k8s/objects/unsupported_pods.h"

namespace kerf {

// Returns the JSON patch that moves a pod into the tier of the ColocationProfile that selects it.
// The patch turns CPU and memory requests into the tier's resources. It is empty if there is
// nothing to change, as for a pod that has already been patched.
std::string tier_patch_for(const Json& pod, const std::string& name_space,
                           const ColocationProfiles& profiles, const ClusterFeatures& cluster);

}  // namespace kerf
