#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/cluster_object.h"
#include "model/node.h"
#include "model/pod.h"

namespace kerf {

// Makes input show the GPUs of DRA before any engine runs, so that loads, mixes and bounds count
// them: nodes gain those that only a slice lists, and pods' requests what their claims come to.
// Returns a warning if a claim keeps some pod from ever running.
std::vector<std::string> count_in_claims(std::span<Node> nodes,
                                         std::span<const ClusterObject> objects,
                                         std::span<Pod* const> pods);

}  // namespace kerf
