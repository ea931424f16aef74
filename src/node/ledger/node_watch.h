#pragma once

#include <functional>
#include <string>
#include <thread>

#include "k8s/client/kubeconfig.h"
#include "node/ledger/node_pods.h"

namespace kerf {

// Watches the agent's Node and its pods, and calls `on_update` with a new snapshot after each
// change. It runs on its own thread, because the kubelet's calls wait for these updates and the
// main loop may be stuck in the GPU driver. `on_update` is called on that thread.
class NodeWatch {
 public:
  NodeWatch(ClusterAccess access, std::string node_name, bool meter_all_pods,
            std::function<void(const NodePods&)> on_update);

 private:
  std::jthread thread_;
};

}  // namespace kerf
