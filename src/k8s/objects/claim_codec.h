#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s/json/json.h"
#include "model/resource_claim.h"

namespace kerf {

// ResourceClaims and their templates, of resource.k8s.io/v1. The caller must check take_problem().

inline constexpr std::string_view kDraApi = "apis/resource.k8s.io/v1";

// One whose requests Kerf cannot read still holds its devices, so that is its `problem` only.
ResourceClaim decode_resource_claim(const Json& object);
ResourceClaimTemplate decode_claim_template(const Json& object);

// A bound pod's status.extendedResourceClaimStatus, which may be absent. It names the claim by
// which kube-scheduler has served resources such as nvidia.com/gpu in place of a device plugin.
Json extended_resource_claim_of(const Json& pod);

std::vector<ResourceClaimUse> decode_claim_uses(const Json& pod);

}  // namespace kerf
