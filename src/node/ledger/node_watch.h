#pragma once

#include <functional>
#include <string>
#include <thread>

#include "k8s/client/kubeconfig.h"
#include "node/ledger/node_pods.h"

namespace kerf {

// Follows the node and its pods on a thread of its own, since the kubelet's calls wait for its news
// and the main loop may be stuck in the driver.
class NodeWatch {
 public:
  NodeWatch(ClusterAccess access, std::string node_name, bool meter_all_pods,
            std::function<void(const NodePods&)> on_update);

 private:
  std::jthread thread_;
};

}  // namespace kerf
