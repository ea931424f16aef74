#pragma once

#include <nlohmann/json_fwd.hpp>

#include "k8s/json/json.h"
#include "node/gpu/device.h"

namespace kerf {

// One entry of "gpus" in the inventory, the agent's state and an emulation file. Links are not part
// of it.

nlohmann::ordered_json encode_device(const Device& device);

// `position` stands in for a missing index.
Device decode_device(const Json& entry, int position);

}  // namespace kerf
