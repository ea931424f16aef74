#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/load.h"
#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/scoring/policies/registry.h"

namespace kerf {

// The settings of an Engine.
struct EngineOptions {
  std::string policy{kDefaultPolicy};
  std::uint64_t seed = 1;
  NodeOrder node_order = NodeOrder::kAsAdded;
  // The workload to expect. Without one, the engine learns it from the pods that it sees.
  std::optional<WorkloadMix> mix;
  // Whether an action::Wait counts the nodes that fail each filter. That visits every node.
  bool count_nodes = false;
  // An unschedulable pod is retried at least this often, so that its message does not go stale.
  std::optional<Millis> refresh_after = Millis(300'000);
  bool preempts = true;
  // How long a pod runs before it may be preempted, unless its queue sets a time of its own.
  Millis min_run_time;
  // How long a blocked job waits before Backfill reserves room for it. Absent turns backfill off.
  std::optional<Millis> keep_room_after = Millis(30'000);
  Millis use_half_life{3'600'000};  // How fast FairOrder forgets what a queue has borrowed.
  // Limits on a node's measured load. If absent, placement goes by requests alone.
  std::optional<LoadRules> load_rules;
  // Whether a queue may reclaim up to its fair share of the GPUs, and not only its guarantee.
  bool preempts_for_fair_share = false;
  Millis max_notice{600'000};  // The longest notice of an eviction that a pod may ask for.
};

}  // namespace kerf
