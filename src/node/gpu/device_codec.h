#pragma once

#include "base/json_output.h"
#include "k8s/json/json.h"
#include "node/gpu/device.h"

namespace kerf {

// One entry of "gpus" in the inventory, the agent's state and an emulation file. Links are not part
// of it.

JsonValue encode_device(const Device& device);

// `position` stands in for a missing index.
Device decode_device(const Json& entry, int position);

}  // namespace kerf
