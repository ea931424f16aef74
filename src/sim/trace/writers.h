#pragma once

#include <span>
#include <string>

#include "model/node.h"
#include "model/timed_job.h"

namespace kerf {

// Writes generated nodes and pods in the forms that read_nodes() and read_pods() read. Taints,
// tolerations and priorities are left out, since the generator makes none.

std::string nodes_as_csv(std::span<const Node> nodes);
std::string pods_as_csv(std::span<const Pod> pods);
// Writes the form of the trace `philly`. REQUIRES: each job has one pod and a duration.
std::string jobs_as_csv(std::span<const TimedJob> jobs);

// The YAML can also be given to `kubectl create -f` on a test cluster.
std::string nodes_as_yaml(std::span<const Node> nodes);
std::string pods_as_yaml(std::span<const Pod> pods);

}  // namespace kerf
