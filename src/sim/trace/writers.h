#pragma once

#include <span>
#include <string>

#include "model/node.h"
#include "model/pod.h"

namespace kerf {

// Write what the generator makes in the forms that read_nodes() and read_pods() read. They leave
// out taints, tolerations and priorities, which it does not make.

std::string nodes_as_csv(std::span<const Node> nodes);
std::string pods_as_csv(std::span<const Pod> pods);

// These can also be given to `kubectl create -f` on a test cluster.
std::string nodes_as_yaml(std::span<const Node> nodes);
std::string pods_as_yaml(std::span<const Pod> pods);

}  // namespace kerf
