#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "scheduler/preemption/victim_search_rules.h"

namespace kerf {

// The required members of a job, prepared for searches in several domains.
struct MembersToPlace {
  // Consecutive members that are_alike().
  struct Kind {
    std::size_t first = 0;  // The position of the first of them in `pods`.
    Shape shape;
    NodeSet nodes;  // The nodes that they might use, all of which have been estimated.
    std::shared_ptr<VictimEstimates> estimates;
  };

  std::vector<Pod> pods;  // Restricted to the allowed GPU models.
  std::vector<Kind> kinds;
  const NodeSet* nodes_with_victims = nullptr;  // See VictimIndexing.
  bool has_exact_estimates = true;
  // If not null, it collects the nodes that turn out to be of no use to the first kind.
  NodeSet* exhausted = nullptr;
};

// The nodes to which the domains of its groups keep each member.
struct MemberLimits {
  std::vector<NodeSet> sets;
  std::vector<std::size_t> of_member;  // Positions in `sets`. Empty if the job has no groups.
  // Set by a search that fails: the member that it could not place, if there is one.
  std::optional<std::size_t> failed_member;
};

enum class NoPlan : std::uint8_t {
  kImpossible,
  kCutOff,           // The budget of the SearchProgress is spent.
  kEstimatesTooLow,  // Many nodes cost more than estimated, and there are more exact estimates.
};

// Chooses victims for a job within one domain. Each member in turn takes the node that is cheapest
// to clear for it. Then members move into room that is emptied anyway, and every victim that turns
// out not to be needed is reprieved.
tl::expected<Plan, NoPlan> find_victims_in(const PlacementContext& context,
                                           const GangTracker& gangs, const Job& job,
                                           const VictimSearchRules& rules,
                                           const MembersToPlace& members, const NodeSet& domain,
                                           MemberLimits& limits);

}  // namespace kerf
