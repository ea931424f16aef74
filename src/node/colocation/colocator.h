#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "k8s/client/kubeconfig.h"
#include "node/colocation/options.h"
#include "node/usage/pod_meter.h"

namespace kerf {

// Measures the node and acts on that, on a thread of its own, since neither may wait for the GPU
// driver or hold up the kubelet.
class Colocator {
 public:
  struct NodeView {
    std::string uid;
    Load allocatable;
    MeteredPods pods;
  };

  Colocator(ColocationOptions options, ClusterAccess access, std::string node_name);

  // Any thread may call these. Nothing is done before the first has been.
  void set_node(NodeView node);
  // What has used the GPUs since the last call; absent if the driver cannot tell.
  void set_gpu_processes(std::optional<std::vector<GpuProcess>> processes);
  void set_facts(std::map<std::string, std::string> facts);

 private:
  class Loop;

  ColocationOptions options_;
  std::string node_name_;
  std::mutex mutex_;  // Of the next four.
  std::shared_ptr<const NodeView> node_;
  std::optional<std::vector<GpuProcess>> gpu_processes_;
  Millis gpus_read_at_;
  std::map<std::string, std::string> facts_;
  std::jthread thread_;
};

}  // namespace kerf
