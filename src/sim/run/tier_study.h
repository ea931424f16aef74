#pragma once

#include <cstddef>

#include "model/tier_rules.h"
#include "model/usage_series.h"
#include "sim/run/replay.h"

namespace kerf {

// An estimate of what the colocation tiers would have gained and risked in a replay. Usage is in
// percent of the cluster's allocatable. Risks are in percent of the time steps in which a node had
// batch pods.
struct TierStudy {
  std::size_t given_series = 0;
  std::size_t generated_series = 0;
  double step_seconds = 0;
  double cpu_requested_percent = 0;
  double cpu_used_percent = 0;  // By the replay's own pods and the system.
  double cpu_used_with_tiers_percent = 0;
  double memory_used_percent = 0;
  double memory_used_with_tiers_percent = 0;
  double batch_core_hours = 0;
  double mid_cores = 0;  // The mid tier's mean capacity.
  double throttled_percent = 0;
  double evictions_per_node_day = 0;
  // How often the pods wanted more than the node has, before the agent could act.
  double cpu_overload_percent = 0;
  double memory_overload_percent = 0;
};

// Fills each node's batch capacity from an endless supply of small pods that use all that they
// request, which gives the most gain and the most risk. A job that has no series in `usage` gets a
// generated one.
TierStudy study_tiers(const Replay& replay, const ReplayRun& run, const UsageByJob& usage,
                      const TierRules& rules);

}  // namespace kerf
