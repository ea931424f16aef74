#pragma once

#include "model/workload_mix.h"

namespace kerf {

// The most frequent requests that together cover 95% of `mix`, told apart only by CPU, GPUs and
// models. Among equally frequent ones, larger requests come first.
WorkloadMix typical_pods(const WorkloadMix& mix);

}  // namespace kerf
