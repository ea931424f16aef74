#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "scheduler/framework/job.h"

namespace kerf {

// One way to satisfy a job's TopologyRules: the nodes and the GPU model that its members may use.
struct DomainChoice {
  // A member goes to the first of these sets that has room. If there is no set, it may go anywhere.
  std::vector<std::vector<NodeId>> node_sets;
  std::vector<std::string> model_names;  // Empty means any model.

  bool contains(NodeId node) const;
};

// Whether nodes are counted as they are now, or as if they had no pods.
enum class Occupancy : std::uint8_t { kCurrent, kEmpty };

// The choices among `nodes` that might hold the job, the best first: one preferred domain comes
// before several, and a tighter domain before a roomier one, which keeps the roomier ones whole.
// With Occupancy::kEmpty, the preferred level is ignored.
//
// This only counts resources, so placing the job in a choice may still fail. But if no choice is
// returned, the job does not fit.
std::vector<DomainChoice> domain_choices_for(const PlacementContext& context, const Job& job,
                                             std::span<const NodeId> nodes, Occupancy occupancy);

}  // namespace kerf
