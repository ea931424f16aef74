#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "model/node.h"
#include "model/timed_job.h"

namespace kerf {

// A cluster of equal racks, each one NVLink domain, and a trace of training jobs for it. The
// defaults are those of a GB200 NVL72.
struct RackBenchmark {
  std::uint64_t racks = 0;
  std::uint64_t nodes_per_rack = 18;
  std::uint64_t gpus_per_node = 4;
  std::uint64_t jobs = 3000;
  std::uint64_t load_percent = 90;  // The GPU time that the jobs ask for, against what there is.
  std::map<int, std::size_t> weights_by_gpus;
};

std::vector<Node> generate_racks(const RackBenchmark& benchmark);

// Jobs arrive as a Poisson process. Their run times are lognormal, with a median in hours that is
// the fourth root of their GPUs. A job that is larger than a node has to be within one rack.
// REQUIRES: some weight is above zero.
std::vector<TimedJob> generate_rack_jobs(const RackBenchmark& benchmark, std::uint64_t seed);

}  // namespace kerf
