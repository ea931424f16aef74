#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "sim/run/experiment.h"
#include "sim/run/run_result.h"

namespace kerf {

// The GPU map of a larger cluster shows an even sample of its nodes.
inline constexpr std::size_t kMaxMappedNodes = 5000;

// Receives the fraction done. It may be called from any thread, but never from two at once.
using ProgressObserver = std::function<void(double)>;

// Drives an Engine through each run of the experiment. Pods arrive one at a time and never finish,
// and a pod that fits nowhere is dropped. The results are in the grid's order, and do not depend on
// `threads`.
// REQUIRES: experiment.check().
std::vector<RunResult> run_experiment(const Experiment& experiment, unsigned threads,
                                      const ProgressObserver& observe = {});

}  // namespace kerf
