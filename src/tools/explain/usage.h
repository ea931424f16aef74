#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "sim/run/fragmentation.h"
#include "tools/explain/dry_run.h"

namespace kerf {

// What has become of some GPUs. The parts after `gpus` add up to it.
struct GpuUsage {
  MilliGpu gpus;
  MilliGpu allocated;
  MilliGpu reserved;  // Or kept for a waiting job.
  MilliGpu out_of_service;
  MilliGpu usable;
  std::array<MilliGpu, kCauses> unusable_by_cause{};

  MilliGpu unusable() const;
  MilliGpu free() const { return usable + unusable(); }
  GpuUsage& operator+=(const GpuUsage& other);
};

struct NodeUsage {
  NodeId node;
  GpuUsage sum;
  std::vector<GpuUsage> gpus;
  std::vector<const std::string*> models;  // Of each GPU.
};

// The free part of a GPU is unusable if most of the pods that accept that GPU could not use it, or
// none accepts it. The pods are the cluster's own, running and waiting.
class ClusterUsage {
 public:
  explicit ClusterUsage(const DryRun& dry_run);
  ClusterUsage(const ClusterUsage&) = delete;
  ClusterUsage& operator=(const ClusterUsage&) = delete;

  const GpuUsage& total() const { return total_; }
  const std::map<std::string, GpuUsage>& by_model() const { return by_model_; }
  // Those that have GPUs, by name.
  const std::vector<NodeUsage>& by_node() const { return by_node_; }

 private:
  GpuUsage total_;
  std::map<std::string, GpuUsage> by_model_;
  std::vector<NodeUsage> by_node_;
};

// Such as "2 x t4, 1 x a10".
std::string models_of(const NodeUsage& node);

}  // namespace kerf
