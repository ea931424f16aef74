#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "sim/run/experiment.h"
#include "sim/run/run_result.h"

namespace kerf {

// A larger cluster is pictured by an even sample of its nodes.
inline constexpr std::size_t kMaxMappedNodes = 5000;

// Told the fraction done, from any thread but by one at a time.
using ProgressObserver = std::function<void(double)>;

// Drives an Engine through each run: pods arrive one at a time and stay, and one that fits nowhere
// is dropped. The results are in the grid's order and do not depend on `threads`.
// REQUIRES: experiment.check().
std::vector<RunResult> run_experiment(const Experiment& experiment, unsigned threads,
                                      const ProgressObserver& observe = {});

}  // namespace kerf
