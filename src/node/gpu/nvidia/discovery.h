#pragma once

#include <map>
#include <string>

#include "base/error.h"
#include "node/gpu/device.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {

using HandlesByUuid = std::map<std::string, nvml::Handle>;

// Asks NVML to describe every GPU, and fills in `handles`. A GPU without a UUID or a name is
// reported in Discovery::problems. Any other query about a GPU may fail, as most do on an old card,
// and then leaves its field empty.
// REQUIRES: NVML is initialised.
Result<Discovery> discover_gpus(const nvml::Api& api, HandlesByUuid& handles);

}  // namespace kerf
