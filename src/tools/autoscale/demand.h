#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "model/autoscaler_state.h"
#include "scheduler/planning_context.h"

namespace kerf {

// A waiting pod or gang that new nodes could help, and roughly what it would take of each shape.
// The figures only steer the search. The engine has the last word on what fits.
struct Demand {
  std::vector<PodId> pods;
  std::vector<std::string> gangs;  // Sorted. Empty for a pod that is scheduled alone.
  // By shape, how many nodes the members take that fit on it: 0.25 for a pod that fits four times.
  // It is 0 if the largest member does not fit.
  std::vector<float> nodes;
  // For a gang, the same for each of its other kinds of member alone.
  std::vector<std::vector<float>> others;
  double cost = 0;  // The least of `nodes` times the price.
  std::size_t cheapest_shape = 0;
  std::size_t shapes_that_fit = 0;
};

// The jobs that may ask for nodes. The queues take turns, and each queue's jobs are in its order.
// Pods from `first_new_pod` on are left out. REQUIRES: every waiting pod has been attempted.
std::vector<Demand> find_demands(const PlanningContext& planning, std::span<const NodeShape> shapes,
                                 PodId first_new_pod);

}  // namespace kerf
