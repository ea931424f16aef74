#include "model/pod_constraints.h"

namespace kerf {

Shared<PodConstraints> with_synthetic_claims(const Shared<PodConstraints>& constraints) {
  if (constraints->resource_claims.empty()) return constraints;
  PodConstraints renewed = *constraints;
  for (ResourceClaimUse& use : renewed.resource_claims) use.synthetic = !use.template_name.empty();
  return Shared(std::move(renewed));
}

}  // namespace kerf
