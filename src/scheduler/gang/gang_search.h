#pragma once

#include <optional>

#include "scheduler/topology/domain_search.h"

namespace kerf {

// Whether search_gang() could succeed where placing the members one by one has failed.
bool is_worth_searching(const Job& job);

// Tries every choice of members that completes the gang, on every node and every GPU that differs
// from the others, by backtracking. It gives up after `steps` trial placements, and counts down
// `steps`. It takes no reservation, and checks no quota but through `is_within_quota`.
std::optional<Assignments> search_gang(
    const PlacementContext& context, const Job& job, const DomainChoice& domain,
    absl::FunctionRef<bool(const JobMember&, NodeId, const Booking&)> is_within_quota,
    std::int64_t& steps);

}  // namespace kerf
