#pragma once

#include <cstdint>
#include <string>

#include "model/autoscaler_state.h"

namespace kerf {

// How the live scheduler asks a node autoscaler for nodes.
struct AutoscalerOptions {
  enum class Mode : std::uint8_t {
    kStandInPods,
    kProvisioningRequests,  // For gangs. Other pods get stand-in pods in this mode too.
  };

  Mode mode = Mode::kStandInPods;
  std::string name_space;  // Where the requests are created.
  AutoscalerLimits limits;
};

}  // namespace kerf
