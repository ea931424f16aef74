#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "scheduler/framework/job.h"

namespace kerf {

// One way for a job to meet its topology and its wish for one model.
struct DomainChoice {
  // A member goes to the first of these that has room. With none, anywhere.
  std::vector<std::vector<NodeId>> tiers;
  std::vector<std::string> model_names;  // Empty: any.

  bool contains(NodeId node) const;
};

enum class Occupancy : std::uint8_t { kCurrent, kEmpty };

// The scopes among `nodes` that might hold the job, best first: one preferred domain before
// several, and the tightest before the roomier, which leaves those whole. When empty, preferences
// are left out.
//
// It only counts, so a scope may still fail. But where it finds none, there is none.
std::vector<DomainChoice> domain_choices_for(const PlacementContext& context, const Job& job,
                                             std::span<const NodeId> nodes, Occupancy room);

}  // namespace kerf
