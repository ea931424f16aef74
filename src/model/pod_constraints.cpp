#include "model/pod_constraints.h"

namespace kerf {

Shared<Traits> with_new_claims(const Shared<Traits>& traits) {
  if (traits->device_claims.empty()) return traits;
  Traits renewed = *traits;
  for (DeviceClaimUse& use : renewed.device_claims) use.imagined = !use.pattern.empty();
  return Shared(std::move(renewed));
}

}  // namespace kerf
