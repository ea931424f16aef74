#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/timed_job.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// Both read openb CSV or Kubernetes manifests, and refuse a file that has none of what they want.
Result<std::vector<Node>> read_nodes(const std::string& path, InputExtras& extras);
Result<std::vector<Pod>> read_pods(const std::string& path, InputExtras& extras);

// Also the traces `philly` and `dlrm`. In manifests a gang is one job, which is submitted with its
// last pod and runs for as long as that pod declares.
Result<std::vector<TimedJob>> read_jobs(const std::string& path, InputExtras& extras);

// Refuses a file that has no queue or reservation.
Result<> read_queues(const std::string& path, InputExtras& extras);

void warn_of_absent_models(std::string_view file, std::span<const Pod> pods,
                           std::span<const Node> nodes, Warnings& warnings);
void warn_of_held_pods(std::string_view file, std::span<const Pod> pods, InputExtras& extras);

}  // namespace kerf
