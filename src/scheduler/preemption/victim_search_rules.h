#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/preemption/victim_index.h"

namespace kerf {

// Lets a victim search stop when its budget is spent, and go on in a later step.
struct SearchProgress {
  const WorkBudget* budget = nullptr;  // If null, the search runs to its end.
  bool is_cut_off = false;             // Set by a search that has stopped early.
  // For each choice of GPU models, the nodes that have turned out to be of no use.
  std::map<std::vector<std::string>, NodeSet> exhausted;
  bool needs_exact_estimates = false;
};

// How a search finds its estimates in the VictimIndex.
struct VictimIndexing {
  struct Estimator {
    VictimRule rule;
    // This function must allow every victim that the search does, and must depend on nothing of the
    // job besides `rule`.
    DisruptionCostOf disruption_of;
  };

  VictimIndex* index = nullptr;
  Millis now;
  // The search starts with estimates by `shared` for a rounded request, which serve many jobs. If
  // those are too far off, it starts again with estimates by `exact` for the job's own request.
  Estimator shared;
  Estimator exact;
  // If set, no running pod or reservation on any other node may be a victim.
  std::optional<NodeSet> nodes_with_victims;
};

// What the caller of find_victims() decides: which pods may be victims, and at what cost.
struct VictimSearchRules {
  DisruptionCostOf disruption_of;
  std::optional<DisruptionBudgets> budgets;
  // The GPU models that the job may use, sorted. Empty means any.
  std::vector<std::string> model_names;
  bool must_fit_queue_limits = false;  // Whether victims must also free enough quota for the job.
  // If set, no running pod of this priority or above may be a victim.
  std::optional<std::int64_t> safe_priority;
  std::optional<VictimIndexing> indexing;  // If absent, every node is estimated anew.
  SearchProgress* progress = nullptr;
};

}  // namespace kerf
