#pragma once

#include "sim/run/replay.h"
#include "tools/autoscale/simulated_cloud.h"
#include "tools/evaluate/evaluation.h"

namespace kerf {

// Compares what a history costs on rented nodes under Kerf with what it costs in whole GPUs under
// kube-scheduler's policy. Both sides have the same autoscaler.
Result<CommandOutput> evaluate_rental(const Replay& history, const CloudOptions& cloud,
                                      const Assumptions& assumptions);

}  // namespace kerf
