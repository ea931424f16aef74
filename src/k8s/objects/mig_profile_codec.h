#pragma once

#include "base/json_output.h"
#include "k8s/json/json.h"
#include "model/mig.h"

namespace kerf {

// The field `migProfiles` of a GPU in the inventory, and of the agent's MIG file:
// [{"name":"3g.40gb","milli":428,"memoryMiB":40192,"placements":{"0":15,"4":240}}]
// Each placement maps its start to its MigSlices.

JsonValue encode_mig_profiles(const MigProfiles& profiles);
// The result is sorted by size, and leaves out what it rejects.
MigProfiles decode_mig_profiles(const Json& list);

}  // namespace kerf
