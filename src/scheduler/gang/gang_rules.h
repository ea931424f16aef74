#pragma once

#include <span>
#include <string>

#include "scheduler/store/object_store.h"

namespace kerf {

// Merges all that is said of one gang into one PodGroup. The sources are, in order of precedence:
// its pods, a PodGroup object, and their owner.
//
// - The size, the roles and the subgroups come from the first source that gives a size. Where pods
//   disagree, the largest size counts. If that source is a group, the result has its name.
// - Each other setting comes from the first source that has it.
// - If two sources require different topology levels or segments, the result has a `problem`.
PodGroup merge_gang_rules(const std::string& gang, std::span<const GangSpec* const> of_pods,
                          const ObjectStore& object_store);

}  // namespace kerf
