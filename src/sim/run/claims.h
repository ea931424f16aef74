#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/cluster_object.h"
#include "model/node.h"
#include "model/pod.h"

namespace kerf {

// Makes the GPUs of DRA visible in the simulator's input before any engine runs, so that loads,
// mixes and bounds count them. Each node gains the GPUs that only its ResourceSlices list, and each
// pod's request gains the GPUs of its ResourceClaims. Returns a warning if a claim keeps some pod
// from ever running.
std::vector<std::string> add_dra_gpus(std::span<Node> nodes, std::span<const ClusterObject> objects,
                                      std::span<Pod* const> pods);

}  // namespace kerf
