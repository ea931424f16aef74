#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "sim/run/fragmentation.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// How some GPUs are used. The members after `gpus` add up to `gpus`.
struct GpuUsage {
  MilliGpu gpus;
  MilliGpu allocated;
  MilliGpu reserved;  // Held by a reservation, or for a waiting job.
  MilliGpu out_of_service;
  MilliGpu usable;  // Free, and of use to the cluster's pods.
  std::array<MilliGpu, kCauses> unusable_by_cause{};

  MilliGpu unusable() const;
  MilliGpu free() const { return usable + unusable(); }
  GpuUsage& operator+=(const GpuUsage& other);
};

struct NodeGpuUsage {
  NodeId node;
  GpuUsage sum;
  std::vector<GpuUsage> gpus;              // One for each GPU of the node.
  std::vector<const std::string*> models;  // Each GPU's model name, owned by ClusterUsage.
};

// How the GPUs of a dry run are used: in total, by model and by node.
//
// The free part of a GPU counts as unusable if most of the pods that accept that GPU and are not
// too large for its node could not use it, or if no pod accepts it. The pods in question are the
// cluster's own, running and waiting.
class ClusterUsage {
 public:
  explicit ClusterUsage(const DryRun& dry_run);
  ClusterUsage(const ClusterUsage&) = delete;
  ClusterUsage& operator=(const ClusterUsage&) = delete;

  const GpuUsage& total() const { return total_; }
  const std::map<std::string, GpuUsage>& by_model() const { return by_model_; }
  // Lists only the nodes that have GPUs, in the ledger's order.
  const std::vector<NodeGpuUsage>& by_node() const { return by_node_; }

 private:
  GpuUsage total_;
  std::map<std::string, GpuUsage> by_model_;
  std::vector<NodeGpuUsage> by_node_;
};

// Formats a node's GPU models, such as "1 x a10, 2 x t4".
std::string models_of(const NodeGpuUsage& node);

}  // namespace kerf
