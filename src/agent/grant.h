#pragma once

#include "agent/offering.h"
#include "agent/preference.h"
#include "kubelet/device_source.h"

namespace kerf {

// What a container needs in order to use `offers`, by each list strategy in force.
//
// The kubelet replays a grant after a reboot, so with the default id strategy it names nothing but
// UUIDs and fixed paths, device nodes aside. REQUIRES: !offers.empty().
Grant grant_for(const Offering& offering, const Offers& offers);

// Those of a grant that do not depend on its devices.
Variables feature_variables(const AgentConfig& config);

}  // namespace kerf
