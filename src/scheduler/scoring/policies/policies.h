#pragma once

#include <cstdint>
#include <memory>

#include "scheduler/scoring/scoring_policy.h"

namespace kerf {

// Kerf's own policy, which is the default.
std::unique_ptr<ScoringPolicy> make_kerf(std::uint64_t seed);

// The six policies compared in Weng et al., "Beware of Fragmentation", USENIX ATC 2023. Their
// scores run from 0 to 100 and are rounded down as in the paper's simulator. The rounding is part
// of each policy: it makes ties, and ties fill the first nodes first.

std::unique_ptr<ScoringPolicy> make_best_fit(std::uint64_t seed);
std::unique_ptr<ScoringPolicy> make_dot_product(std::uint64_t seed);
std::unique_ptr<ScoringPolicy> make_fgd(std::uint64_t seed);
std::unique_ptr<ScoringPolicy> make_gpu_clustering(std::uint64_t seed);
std::unique_ptr<ScoringPolicy> make_gpu_packing(std::uint64_t seed);
std::unique_ptr<ScoringPolicy> make_random(std::uint64_t seed);

// kube-scheduler with its default scoring, which ignores GPUs, and with the strategy MostAllocated
// over CPU, memory and GPUs.
std::unique_ptr<ScoringPolicy> make_kube_scheduler(std::uint64_t seed);
std::unique_ptr<ScoringPolicy> make_kube_most_allocated(std::uint64_t seed);

}  // namespace kerf
