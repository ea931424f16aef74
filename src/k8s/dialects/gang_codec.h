#pragma once

#include <cstdint>

#include "k8s/json/json.h"
#include "model/cluster_object.h"

namespace kerf {

// Translates gangs into a GangSpec. It reads Kerf's labels and annotations, and those of
// Koordinator, scheduler-plugins, Volcano and KAI. The systems share one file because a pod may mix
// their keys, which have one order of precedence.

inline constexpr std::int64_t kMaxGangSize = 100'000;
inline constexpr std::size_t kMaxGangsPerGroup = 64;

// Sets `gang`, `role` and `gang_spec` from a Pod's labels and annotations.
void decode_gang_of_pod(const Json& pod, SchedulingPolicy& scheduling);

// Decodes a PodGroup of any of those systems. The result is named "namespace/name". If the object
// is invalid, the result's `problem` says why.
PodGroup decode_pod_group(const Json& object);

}  // namespace kerf
