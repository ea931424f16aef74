#pragma once

#include <map>
#include <string>

#include "base/error.h"
#include "node/gpu/device.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {

using HandlesByUuid = std::map<std::string, nvml::Handle>;

// Describes every GPU that can be identified, and fills in `handles`. Any other call may fail, as
// most do on an old card. REQUIRES: NVML is initialised.
Result<Discovery> discover_gpus(const nvml::Api& api, HandlesByUuid& handles);

}  // namespace kerf
