#pragma once

#include <string>

#include "support/fault_simulation/cluster_state.h"

namespace kerf::test {

// Returns the Pod or the Reservation as the API server would send it.
std::string PodJson(const std::string& name, const StoredPod& pod);

}  // namespace kerf::test
