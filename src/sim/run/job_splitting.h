#pragma once

#include <span>
#include <vector>

#include "base/error.h"
#include "model/node.h"
#include "model/timed_job.h"

namespace kerf {

// Turns each job that is larger than any node, or that ran on several, into a gang. Its pods each
// take the job's GPUs per node, or fill the largest node that the job accepts, and a last pod takes
// the remainder. Fails if that makes too many pods.
Result<> split_large_jobs(std::vector<TimedJob>& jobs, std::span<const Node> nodes);

}  // namespace kerf
