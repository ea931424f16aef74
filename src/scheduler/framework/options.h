#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/load.h"
#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/scoring/policies/registry.h"

namespace kerf {

struct EngineOptions {
  std::string policy{kDefaultPolicy};
  std::uint64_t seed = 1;
  NodeOrder node_order = NodeOrder::kAsAdded;
  // The workload to expect. Without one, the engine learns it from the pods that it sees.
  std::optional<WorkloadMix> mix;
  // Whether a Wait says how many nodes have each obstacle, which takes a look at every node.
  bool count_nodes = false;
  // A waiting pod gets a turn this often in any case, so that its explanation does not go stale.
  std::optional<Millis> refresh_after = Millis(300'000);
  bool preempts = true;
  Millis min_run_time;  // Before a pod may be preempted, where its queue does not say.
  // How long the first job waits before room is kept for it. Without this, none is.
  std::optional<Millis> keep_room_after = Millis(30'000);
  Millis use_half_life{3'600'000};      // Of what a queue has borrowed, in fair order.
  std::optional<LoadRules> load_rules;  // Without them, placement goes by requests alone.
};

}  // namespace kerf
