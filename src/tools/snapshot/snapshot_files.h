#pragma once

#include <string>

#include "base/error.h"
#include "k8s/json/json.h"
#include "sim/trace/warnings.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Reads a file that `kerf snapshot` wrote, or a cluster's objects as `kubectl get` prints them.
Result<Snapshot> read_snapshot(const std::string& path, Warnings& warnings);

// Reads manifests, and returns the objects that `cluster` would gain if they were applied. A
// workload becomes the pods that it will have. Every pod is pending, and names Kerf as its
// scheduler. `name_space` is for objects that name no namespace.
Result<Snapshot> read_submission(const std::string& path, const Snapshot& cluster,
                                 const std::string& name_space, Warnings& warnings);

}  // namespace kerf
