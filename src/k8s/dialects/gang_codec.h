#pragma once

#include <cstdint>

#include "k8s/json/json.h"
#include "model/cluster_object.h"

namespace kerf {

// Gangs in Kerf's terms, and in those of Koordinator, scheduler-plugins, Volcano and KAI.

inline constexpr std::int64_t kMaxGangSize = 100'000;
inline constexpr std::size_t kMaxGangsPerGroup = 64;

// Sets the gang, the role and the rules that a Pod states.
void decode_gang_of_pod(const Json& pod, SchedulingPolicy& scheduling);

// Of any of those systems. Its name is "namespace/name", and a problem with it is in the result.
PodGroup decode_pod_group(const Json& object);

}  // namespace kerf
