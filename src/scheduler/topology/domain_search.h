#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scheduler/topology/domain_choice.h"

namespace kerf {

// The lists of GPU models of which the job has to keep to one. An empty list means any model.
std::set<std::vector<std::string>> model_choices(const PlacementContext& context, const Job& job);

// The level of which the job has to keep to one domain. Without such a rule it is the whole
// cluster.
const TopologyLevel& required_level(const PlacementContext& context, const Job& job);

// The levels under the required one in which the job should take one domain if it can: the level
// that it prefers, and those of the tree. The tree is left out where it would override something
// that the members ask for, such as being spread.
Topology::Nested narrower_levels(const PlacementContext& context, const Job& job);

// Whether the job may use this domain of its required_level(), given the members that are already
// placed.
bool is_open_to(const PlacementContext& context, const Job& job, DomainId domain);

enum class Levels : std::uint8_t { kNarrowestFirst, kOnlyRequired };

// Calls visit(choice) for the choices that might hold the job now, until that returns true, and
// returns whether it did. The best choice comes first: a domain of a narrow level comes before a
// wider one. Within a level, the DomainPacker's choice comes first, and then a tighter domain
// before a roomier one, which keeps the roomier ones whole. `visit` must leave the ledger as it
// was.
//
// This only counts resources, so placing the job in a choice may still fail. But if there is no
// choice, the job does not fit.
bool any_domain_choice(const PlacementContext& context, const Job& job, Levels levels,
                       absl::FunctionRef<bool(const DomainChoice&)> visit);

// Whether some domain might hold the job if it had no pods.
bool could_ever_fit(const PlacementContext& context, const Job& job);

}  // namespace kerf
