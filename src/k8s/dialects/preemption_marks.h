#pragma once

#include <cstdint>
#include <optional>

#include "k8s/json/json.h"
#include "model/scheduling_policy.h"

namespace kerf {

// The letter at the end of the names of KAI's PodGroups; see PodGroup::name.
inline constexpr char kKaiLetter = 'k';

// Reads Kerf's, KAI's, Koordinator's or Volcano's mark for or against preemption from the metadata
// of a pod or an owner. Returns nothing if it has none.
std::optional<Preemptibility> marked_preemptibility(const Json& metadata);

// Reads KAI's "preemptible" or "non-preemptible". Returns nothing for any other value.
std::optional<Preemptibility> read_kais_mark(const Json& value);

// Returns the preemptibility that KAI gives a workload of this priority which has no mark.
Preemptibility kais_default(std::int32_t priority);

}  // namespace kerf
