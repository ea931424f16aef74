#pragma once

#include <optional>

#include "k8s/json/json.h"
#include "model/gang_spec.h"

namespace kerf {

// Translates what Kerf's, KAI's, Koordinator's and Kueue's annotations say of topology, and finds a
// pod's rank.

// The rules for a whole gang, from the annotations of a pod, a PodGroup or an owner.
TopologyRules decode_gang_topology(const Json& annotations);

// The rules for the pods of one template, from the annotations of one of them.
TopologyRules decode_role_topology(const Json& annotations);

// The pod's index among the pods of its template, from its `metadata`. Absent if it has none.
std::optional<int> decode_rank(const Json& metadata);

}  // namespace kerf
