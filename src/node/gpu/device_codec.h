#pragma once

#include "base/json_output.h"
#include "k8s/json/json.h"
#include "node/gpu/device.h"

namespace kerf {

// Converts a Device to and from an entry of "gpus", which has the same form in the inventory
// annotation, the agent's state file and an emulation file. An entry does not include the links.

JsonValue encode_device(const Device& device);

// `position` is used as the index if the entry has none.
Device decode_device(const Json& entry, int position);

}  // namespace kerf
