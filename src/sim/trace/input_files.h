#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/timed_job.h"
#include "sim/trace/history_columns.h"
#include "sim/trace/input_extras.h"

// Reads the simulator's input files, and tells their format from their name or content.

namespace kerf {

// These functions read openb CSV or Kubernetes manifests, and refuse a file that has no nodes or no
// pods respectively. Other objects and warnings go into `extras`.
Result<std::vector<Node>> read_nodes(const std::string& path, InputExtras& extras);
Result<std::vector<Pod>> read_pods(const std::string& path, InputExtras& extras);

// Reads jobs with their times from manifests, from finished Jobs, or from a CSV trace or
// history. In manifests, a gang is one job. It is submitted with its last pod, and runs
// for the longest time that any of its pods declares.
Result<std::vector<TimedJob>> read_jobs(const std::string& path, InputExtras& extras,
                                        const HistoryColumns::Choices& columns = {});

// Reads queues and reservations into `extras`, and refuses a file that has neither.
Result<> read_queues(const std::string& path, InputExtras& extras);

// Warns about GPU models that pods require and that no node has.
void warn_of_absent_models(std::string_view file, std::span<const Pod> pods,
                           std::span<const Node> nodes, Warnings& warnings);
// Warns about what `kerf simulate` will refuse or leave out: gangs, reservations, and pods with an
// unsupported constraint or a missing PersistentVolumeClaim.
void warn_of_held_pods(std::string_view file, std::span<const Pod> pods, InputExtras& extras);

}  // namespace kerf
