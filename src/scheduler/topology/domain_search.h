#pragma once

#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scheduler/framework/job.h"

namespace kerf {

// One way to satisfy a job's TopologyRules: the nodes and the GPU model that its members may use.
struct DomainChoice {
  // A member goes to the first of these that has room. The last one contains the others. If there
  // is none, it may go anywhere.
  std::vector<const Domain*> domains;
  std::vector<std::string> model_names;  // Empty means any model.

  // All nodes that this member of the job may use.
  NodeSet nodes_for(const Ledger& ledger, const Job& job, const Pod& member) const;
};

// The lists of GPU models of which the job has to keep to one. An empty list means any model.
std::set<std::vector<std::string>> model_choices(const PlacementContext& context, const Job& job);

// The level of which the job has to keep to one domain. Without such a rule it is the whole
// cluster.
const TopologyLevel& required_level(const Ledger& ledger, const Job& job);

// The nodes that lack the label of the job's required level, or else of its preferred one. See
// Job::may_stay_outside().
NodeSet nodes_outside(const Ledger& ledger, const Job& job);

// Whether the job may use this domain of its required_level(), given the members that are already
// placed.
bool is_open_to(const Ledger& ledger, const Job& job, DomainId domain);

// Calls visit(choice) for the choices that might hold the job now, until that returns true, and
// returns whether it did. The best choice comes first: one preferred domain comes before several,
// and a tighter domain before a roomier one, which keeps the roomier ones whole. `visit` must leave
// the ledger as it was.
//
// This only counts resources, so placing the job in a choice may still fail. But if there is no
// choice, the job does not fit.
bool any_domain_choice(const PlacementContext& context, const Job& job,
                       absl::FunctionRef<bool(const DomainChoice&)> visit);

// Whether some domain might hold the job if it had no pods.
bool could_ever_fit(const PlacementContext& context, const Job& job);

}  // namespace kerf
