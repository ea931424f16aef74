#pragma once

#include <string>

#include "base/error.h"
#include "k8s/json/json.h"
#include "sim/trace/warnings.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// A file that `kerf snapshot` wrote, or a cluster's objects as `kubectl get` prints them.
Result<Snapshot> read_snapshot(const std::string& path, Warnings& warnings);

// Manifests as `cluster` would have them once they were created. A Job, Deployment, ReplicaSet or
// StatefulSet stands for the pods that it starts with. Every pod waits, and is Kerf's to place.
Result<Snapshot> read_submission(const std::string& path, const Snapshot& cluster,
                                 const std::string& name_space, Warnings& warnings);

PriorityClass decode_priority_class(const Json& object);

}  // namespace kerf
