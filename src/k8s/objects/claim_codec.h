#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s/json/json.h"
#include "model/resource_claim.h"

namespace kerf {

// Decoders for the ResourceClaims and ResourceClaimTemplates of resource.k8s.io/v1. The caller must
// check take_problem().

inline constexpr std::string_view kDraApi = "apis/resource.k8s.io/v1";

// A claim holds its devices even if Kerf cannot read its requests. An invalid spec is therefore
// reported in the result's `problem`, and the allocation is still decoded.
ResourceClaim decode_resource_claim(const Json& object);
ResourceClaimTemplate decode_claim_template(const Json& object);

// Returns a bound pod's status.extendedResourceClaimStatus, which may be absent. That field names
// the claim through which kube-scheduler served resources such as nvidia.com/gpu in place of a
// device plugin.
Json extended_resource_claim_of(const Json& pod);

// Returns the claims that a Pod needs, whether it names them or has them made from templates.
std::vector<ResourceClaimUse> decode_claim_uses(const Json& pod);

}  // namespace kerf
