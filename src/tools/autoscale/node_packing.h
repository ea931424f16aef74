#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tools/autoscale/candidate_nodes.h"
#include "tools/autoscale/demand.h"

namespace kerf {

// What became of one Demand. Where several reasons apply to different shapes, the last one counts.
enum class DemandOutcome : std::uint8_t {
  kFitsNoShape,
  kAtMaximum,
  kUnavailable,
  kQueueAtLimit,
  kPlaced
};

// The result of placing jobs on candidate nodes.
struct NodePacking {
  struct Placement {
    DemandOutcome outcome = DemandOutcome::kFitsNoShape;
    std::vector<NodeId> nodes;  // Of a gang, these may include nodes that exist.
  };

  std::vector<Placement> placements;  // By job.
  // The candidates that are used. The wanted ones come first.
  std::vector<CandidateNodes::Candidate> used;
  std::int64_t price = 0;  // Of those that have not been asked for yet.
  // By shape, how many more nodes its stock should have. If any is not 0, the rest is incomplete.
  std::vector<std::size_t> shortages;
};

// Places the jobs in their order, and leaves the ledger as it was. A job goes to the first open
// node that takes it. Otherwise it opens nodes of the shape that gives the most for its price, to
// this job and to those that follow. A gang opens the fewest nodes with which it starts whole.
NodePacking pack_on_new_nodes(const PlanningContext& planning, const AutoscalerState& state,
                              const CandidateNodes& candidates, NodeAllowance allowance,
                              std::span<const Demand* const> jobs);

}  // namespace kerf
