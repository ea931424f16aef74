#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/cluster_object.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/workload_mix.h"
#include "sim/run/ceiling.h"

namespace kerf {

// A named list of pods to simulate.
struct Workload {
  std::string name;
  std::vector<Pod> pods;
  // Experiment::find_ceilings() sets both bounds, the one at full load only if the load reaches
  // 100%.
  std::optional<Ceilings> ceilings_at_full_load;
  std::optional<Ceilings> ceilings_at_end;
};

// The input of `kerf simulate` and `kerf compare`. It is a grid of runs on one cluster: every
// workload, under every policy, with every seed.
struct Experiment {
  static constexpr std::size_t kMaxRuns = 100'000;

  std::vector<Node> nodes;
  std::vector<ClusterObject> objects;
  std::vector<Workload> workloads;
  std::vector<std::string> policies;
  std::vector<std::uint64_t> seeds;

  bool shuffle = false;  // Whether each seed shuffles the pods and the nodes.
  // The GPU demand at which a run stops, in millionths of the cluster's GPUs. If it is absent, each
  // pod arrives once.
  std::optional<std::int64_t> load_ppm;
  // The workload mix that scoring policies are told to expect. If it is absent, the policy `kerf`
  // learns the mix, and the others are given that of the workload.
  std::optional<WorkloadMix> mix;

  // Splits the grid between processes. This one takes the runs whose number, counted from 0, leaves
  // the remainder `shard` when divided by `shards`.
  std::size_t shard = 0;
  std::size_t shards = 1;

  bool keep_outcomes = false;  // Whether to fill in RunResult::outcomes.
  // Whether to fill in RunResult::gpu_map, for the first seed of each workload and policy.
  bool keep_gpu_maps = false;

  std::size_t runs_in_shard() const;
  MilliGpu capacity() const;
  std::optional<MilliGpu> target_demand() const;

  void find_ceilings();

  // Fails if the grid is too large, or if the load cannot be reached or would take too many pods.
  Result<> check() const;
};

}  // namespace kerf
