#pragma once

#include <cstdint>
#include <string>

#include "k8s/json/json.h"
#include "model/scheduling_policy.h"

namespace kerf {

// Translates gangs into a GangSpec. It reads Kerf's labels and annotations, and those of
// Kubernetes, Koordinator, scheduler-plugins, Volcano and KAI. The systems share one file because a
// pod may mix their keys, which have one order of precedence.

inline constexpr std::int64_t kMaxGangSize = 100'000;
inline constexpr std::size_t kMaxSubgroups = 1024;
inline constexpr std::size_t kMaxGangsPerGroup = 64;

// The name of the gang that a Pod or a pod template names, without its namespace, or "".
std::string gang_name_in(const Json& pod);

// Sets `gang`, `role`, `gang_spec` and `role_topology` from a Pod's labels and annotations.
void decode_gang_of_pod(const Json& pod, SchedulingPolicy& scheduling);

// Reads the annotations that pods, PodGroups and owners have in common. `gang` is the full name of
// their gang, and may be empty.
GangSpec decode_gang_annotations(const Json& annotations, const std::string& gang);

// Whether the annotation kerf.dev/gang is "true" or "false", which turns the gang of an owner's
// pods on or off. Only the label of that name can name a gang.
bool is_a_gang_toggle(const Json& annotation);

}  // namespace kerf
