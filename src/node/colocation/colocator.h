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

// The agent's loop for colocation, which is running lower-tier pods on capacity that other pods
// request but do not use. It samples the node (PodMeter), stores the samples (History), publishes a
// NodeUsage (Summariser, UsageWriter), and acts on what it measures (TierEnforcer, CpuBurst). See
// docs/reference/usage.md.
//
// The loop has its own thread, because it must neither wait for the GPU driver nor delay answers to
// the kubelet. Any thread may call the setters.
class Colocator {
 public:
  // The Node object and the pods that are bound to it.
  struct NodeView {
    std::string uid;
    Load allocatable;
    MeteredPods pods;
  };

  Colocator(ColocationOptions options, ClusterAccess access, std::string node_name);

  // The loop does nothing until this has been called.
  void set_node(NodeView node);
  // Sets the processes that have used the GPUs since the last call, or nullopt if the driver cannot
  // tell.
  void set_gpu_processes(std::optional<std::vector<GpuProcess>> processes);
  // Sets descriptions of the node, such as its driver version, to be stored in the history.
  void set_facts(std::map<std::string, std::string> facts);

 private:
  class Loop;

  ColocationOptions options_;
  std::string node_name_;
  std::mutex mutex_;  // Guards the next four members.
  std::shared_ptr<const NodeView> node_;
  std::optional<std::vector<GpuProcess>> gpu_processes_;
  Millis gpus_read_at_;
  std::map<std::string, std::string> facts_;
  std::jthread thread_;
};

}  // namespace kerf
